package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestClassifyRefusesAMistypedKey(t *testing.T) {
	const rules = "[{category: vision, match: patch}]"
	path := filepath.Join(t.TempDir(), "config.yaml")
	for text, want := range map[string]string{
		"processors: {signals: {rule: " + rules + "}}": `"rule" in processors::signals`,
		"processors: {signal: {rules: " + rules + "}}": `"signal" in processors`,
		"rules: " + rules:                                     `"rules" in the top level`,
		"processors: {signals: " + rules + "}":                "processors::signals is not a mapping",
		"processors: {signals: {rules: [{catgory: vision}]}}": "catgory",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := newClassifier(path)
		require.ErrorContains(t, err, want)
	}
	require.NoError(t, os.WriteFile(path, []byte("service:\nprocessors: {signals/export: {}, signals: {top_kernels: '${env:N}', rules: "+rules+"}}"), 0o600))
	classifier, err := newClassifier(path)
	require.NoError(t, err)
	require.Equal(t, "vision", classifier.Describe("patch_embed").Category)
}
