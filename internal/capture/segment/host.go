//go:build unix

package segment

import (
	"errors"
	"os"
)

// Host is what a segment says of the code that drives the GPUs.
type Host struct {
	Sites []Site
	// Idle holds the samples written since the reading before.
	Idle []IdleSample
	// Progress has the devices on which something has been launched, by ordinal.
	Progress map[int]*Progress

	// progress is the whole table, which has 4 kB for each device up to the last in use.
	progress []Progress
	texts    *names
}

// HostText returns a stack, a path of ranges or the name of a thread.
func (h *Host) HostText(name Name) string { return h.texts.get(name) }

func (r *Reader) readHostTables(file *os.File, s *Snapshot) error {
	s.Sites, s.Idle, s.progress, s.Progress = s.Sites[:0], s.Idle[:0], s.progress[:0], map[int]*Progress{}
	_, err := readRing(r, file, s.Tables[tableIdleSamples], r.idleRead, maxIdleSamples, &s.Idle)
	err = errors.Join(err,
		readEntries(r, file, s.Tables[tableSites], span{0, s.Tables[tableSites].Count}, maxSites, &s.Sites),
		readEntries(r, file, s.Tables[tableProgress], span{0, s.Tables[tableProgress].Count}, maxDevices, &s.progress),
	)
	for i := range s.progress {
		if s.progress[i].Issued > 0 {
			s.Progress[i] = new(s.progress[i])
		}
	}
	return err
}

func (s *Snapshot) validateHost() error {
	for i := range s.Sites {
		if site := &s.Sites[i]; int(site.Row) >= len(s.Kernels) || site.Phase >= Phases || !plausible(site.Calls, site.Untimed_calls, site.Ns) {
			return errors.New("a call site holds an impossible number")
		}
	}
	for _, idle := range s.Idle {
		if int(idle.Device) >= len(s.Devices) || !plausible(idle.At_ns) {
			return errors.New("a sample of idle time holds an impossible number")
		}
	}
	for i := range s.progress {
		if p := &s.progress[i]; !plausible(p.Issued, p.Unfinished, p.Collectives, p.Advanced_ns, p.Call_since_ns, s.Stacks.Read, s.Stacks.Torn) {
			return errors.New("the progress holds an impossible number")
		}
	}
	return nil
}

func (r *Reader) readHostTexts(file *os.File, s *Snapshot) (err error) {
	read := func(into *names, table int, wanted ...Name) {
		for i := 0; err == nil && i < len(wanted); i++ {
			err = r.readName(file, into, s.Tables[table], wanted[i])
		}
	}
	// Neighbours often have the same texts, or none.
	before := new(Site)
	for i := range s.Sites {
		if site := &s.Sites[i]; site.Stack.Length|site.Range.Length > 0 && (site.Stack != before.Stack || site.Range != before.Range) {
			read(s.texts, tableTexts, site.Stack, site.Range)
			before = site
		}
	}
	for _, idle := range s.Idle {
		read(s.texts, tableTexts, idle.Stack, idle.Thread)
	}
	for i := range s.Steps {
		read(s.texts, tableTexts, s.Steps[i].Stack)
		read(r.names, tableNames, s.Steps[i].Kernel)
	}
	for i := range s.Events {
		read(s.texts, tableTexts, s.Events[i].Text)
	}
	for _, each := range s.Progress {
		read(r.names, tableNames, each.Oldest, each.Collective)
	}
	return err
}
