package redact

import (
	"net/url"
	"slices"
	"strings"
)

// minSecretLength keeps a value such as "1" or "EMPTY" from being masked in every text.
const minSecretLength = 6

// Secrets returns the credentials in a command line and an environment, for NewMasker.
func Secrets(args, environ []string) []string {
	var secrets []string
	collect := func(args []string) {
		for i, spans := range findInArgs(args) {
			for _, each := range spans {
				secrets = append(secrets, spellings(args[i][each.start:each.end])...)
			}
		}
	}
	collect(args)
	for _, variable := range environ {
		collect([]string{variable})
	}
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < minSecretLength })
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// spellings returns a value and those parts of it that may be printed alone:
// the keys of a list, the values of headers, the password of user:password.
func spellings(value string) []string {
	all := []string{value}
	for part := range strings.SplitSeq(value, ",") {
		if decoded, err := url.PathUnescape(part); err == nil {
			all, part = append(all, part), decoded
		}
		part = strings.Trim(part, ` '"[]`)
		all = append(all, part)
		if at := strings.IndexAny(part, "=:"); at >= 0 {
			part = strings.TrimSpace(part[at+1:])
		}
		all = append(all, part[len(authScheme.FindString(part)):])
	}
	return all
}

// Masker hides known credentials wherever they appear, besides all that Text hides. A nil Masker knows none.
type Masker struct {
	secrets []string
}

// NewMasker returns a Masker of these literal values.
func NewMasker(secrets []string) *Masker {
	return &Masker{secrets: slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return secret == "" })}
}

// Text hides the credentials in free text.
func (m *Masker) Text(text string) string {
	found := findAll(text)
	if m == nil {
		return cover(text, found)
	}
	for _, secret := range m.secrets {
		for from := 0; ; {
			at := strings.Index(text[from:], secret)
			if at < 0 {
				break
			}
			from += at + len(secret)
			found = append(found, span{from - len(secret), from})
		}
	}
	return cover(text, found)
}
