package engines

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// listener is a listening socket. The kernel's tables tell of it, so that nothing is probed.
type listener struct {
	network, address string
	port             int
	// link is what a descriptor of it links to, and descriptor is the path of one, if the workload has it.
	link, descriptor string
	owner            int
}

// stillOwned is asked before each request, since another program may have taken the port.
func (l *listener) stillOwned() bool {
	link, err := os.Readlink(l.descriptor)
	return err == nil && link == l.link
}

// claim returns the first of the listeners that one of these processes holds, or nil.
func claim(listeners []listener, pids []int) *listener {
	if len(listeners) == 0 {
		return nil
	}
	var best *listener
	for _, pid := range pids {
		entries, _ := os.ReadDir(procPath(pid, "fd"))
		for _, entry := range entries {
			descriptor := procPath(pid, "fd/"+entry.Name())
			link, _ := os.Readlink(descriptor)
			if at := slices.IndexFunc(listeners, func(l listener) bool { return l.link == link }); at >= 0 {
				best = new(listeners[at])
				best.descriptor, best.owner = descriptor, pid
				listeners = listeners[:at]
			}
		}
		if len(listeners) == 0 {
			break
		}
	}
	return best
}

// tcpListeners returns the listeners on these ports, in the order of the ports.
func tcpListeners(ports []int) (found []listener) {
	if len(ports) == 0 {
		return nil
	}
	const stateListen = "0A"
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		for fields := range rowsOf(table) {
			if len(fields) < 10 || fields[3] != stateListen {
				continue
			}
			if address, ok := reachable(fields[1]); ok && slices.Contains(ports, int(address.Port())) {
				found = append(found, listener{network: "tcp", address: address.String(), port: int(address.Port()), link: socketLink(fields[9])})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b listener) int { return slices.Index(ports, a.port) - slices.Index(ports, b.port) })
	return found
}

// unixListeners returns the listeners that were bound with this name, which path reaches from here.
func unixListeners(name, path string) (found []listener) {
	const acceptsConnections = "00010000"
	for fields := range rowsOf("/proc/net/unix") {
		if len(fields) > 7 && fields[3] == acceptsConnections && strings.Join(fields[7:], " ") == name {
			found = append(found, listener{network: "unix", address: path, link: socketLink(fields[6])})
		}
	}
	return found
}

func socketLink(inode string) string { return "socket:[" + inode + "]" }

func rowsOf(table string) func(yield func([]string) bool) {
	return func(yield func([]string) bool) {
		file, err := os.Open(table)
		if err != nil {
			return // A kernel without IPv6 has no table for it.
		}
		defer file.Close()
		for lines := bufio.NewScanner(file); lines.Scan(); {
			if !yield(strings.Fields(lines.Text())) {
				return
			}
		}
	}
}

// reachable decodes a bound address, and turns "any" into the loopback.
func reachable(encoded string) (netip.AddrPort, bool) {
	hostText, portText, _ := strings.Cut(encoded, ":")
	raw, hostErr := hex.DecodeString(hostText)
	port, portErr := strconv.ParseUint(portText, 16, 16)
	if hostErr != nil || portErr != nil || len(raw)%4 != 0 {
		return netip.AddrPort{}, false
	}
	for word := range slices.Chunk(raw, 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	host, ok := netip.AddrFromSlice(raw)
	switch host = host.Unmap(); host {
	case netip.IPv4Unspecified():
		host = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	case netip.IPv6Unspecified():
		host = netip.IPv6Loopback()
	}
	return netip.AddrPortFrom(host, uint16(port)), ok
}
