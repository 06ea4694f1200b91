package collectorconfig

import "regexp"

const redaction = "[redacted]"

var (
	secretKey   = regexp.MustCompile(`(?i)^(headers|.*tokens?|.*password|.*secret|credentials|key_pem|api_?key)$`)
	urlUserInfo = regexp.MustCompile(`://[^/@\s]+@`)
)

// redacted hides what lies under a secret's key, and credentials in URLs.
func redacted(config any) any {
	return mapLeaves(config, false, func(leaf any, secret bool) any {
		if secret {
			return redaction
		}
		if text, ok := leaf.(string); ok {
			return RedactURLs(text)
		}
		return leaf
	})
}

// RedactURLs hides the user and password of each URL in text.
func RedactURLs(text string) string { return urlUserInfo.ReplaceAllString(text, "://redacted@") }

// mapLeaves copies a config, passing each leaf through edit.
func mapLeaves(node any, secret bool, edit func(leaf any, secret bool) any) any {
	switch node := node.(type) {
	case object:
		result := object{}
		for key, child := range node {
			result[key] = mapLeaves(child, secret || secretKey.MatchString(key), edit)
		}
		return result
	case []any:
		result := make([]any, len(node))
		for i, child := range node {
			result[i] = mapLeaves(child, secret, edit)
		}
		return result
	default:
		return edit(node, secret)
	}
}
