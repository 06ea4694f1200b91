package engines

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The shape of the model.
const (
	width       = 32
	hiddenWidth = 64
	// The vocabulary is three special tokens, the bytes, and then words.
	firstWord  = 3 + 256
	vocabulary = firstWord + 61
)

// GGUF's codes for the types of values.
const (
	typeUint32  uint32 = 4
	typeInt32   uint32 = 5
	typeFloat32 uint32 = 6
	typeString  uint32 = 8
	typeArray   uint32 = 9
)

const alignment = 32

// gguf is a part of a GGUF file, and how many entries it holds.
type gguf struct {
	bytes   []byte
	entries uint64
}

func (g *gguf) write(values ...any) {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			g.write(uint64(len(value)), []byte(value))
		case []string:
			for _, each := range value {
				g.write(each)
			}
		default:
			g.bytes, _ = binary.Append(g.bytes, binary.LittleEndian, value) // Every type given has a fixed size.
		}
	}
}

func (g *gguf) entry(values ...any) {
	g.write(values...)
	g.entries++
}

// TinyModel writes a Llama of one layer with random weights. At temperature 0 it says only whole words.
func TinyModel(tb testing.TB) string {
	tb.Helper()
	settings := modelSettings()
	index, weights := modelTensors()
	var file gguf
	file.write([]byte("GGUF"), uint32(3), index.entries, settings.entries, settings.bytes, index.bytes)
	file.write(make([]byte, -len(file.bytes)&(alignment-1)), weights.bytes)
	path := filepath.Join(tb.TempDir(), "tiny.gguf")
	require.NoError(tb, os.WriteFile(path, file.bytes, 0o600))
	return path
}

func modelSettings() (settings gguf) {
	settings.entry("general.architecture", typeString, "llama")
	for name, value := range map[string]uint32{
		"context_length": 2048, "embedding_length": width, "feed_forward_length": hiddenWidth, "block_count": 1, "attention.head_count": 1,
	} {
		settings.entry("llama."+name, typeUint32, value)
	}
	settings.entry("llama.attention.layer_norm_rms_epsilon", typeFloat32, float32(1e-5))

	const normal, unknown, control, oneByte = 1, 2, 3, 6
	tokens, kinds := []string{"<unk>", "<s>", "</s>"}, []int32{unknown, control, control}
	for value := range 256 {
		tokens, kinds = append(tokens, fmt.Sprintf("<0x%02X>", value)), append(kinds, oneByte)
	}
	for len(tokens) < vocabulary {
		tokens, kinds = append(tokens, fmt.Sprintf("▁w%d", len(tokens))), append(kinds, normal)
	}
	settings.entry("tokenizer.ggml.model", typeString, "llama")
	settings.entry("tokenizer.ggml.tokens", typeArray, typeString, uint64(vocabulary), tokens)
	settings.entry("tokenizer.ggml.token_type", typeArray, typeInt32, uint64(vocabulary), kinds)
	return settings
}

func modelTensors() (index, weights gguf) {
	random := rand.New(rand.NewPCG(1, 2))
	add := func(name string, columns, rows, zeroRows int) {
		const float32Tensor = uint32(0)
		index.entry(name+".weight", uint32(2), uint64(columns), uint64(rows), float32Tensor, uint64(len(weights.bytes)))
		values := make([]float32, columns*rows)
		for i := zeroRows * columns; i < len(values); i++ {
			values[i] = float32(random.NormFloat64() * 0.2)
		}
		weights.write(values)
	}
	add("token_embd", width, vocabulary, 0)
	add("output", width, vocabulary, firstWord)
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		add(name, width, 1, 0)
	}
	for _, name := range []string{"q", "k", "v", "output"} {
		add("blk.0.attn_"+name, width, width, 0)
	}
	add("blk.0.ffn_gate", width, hiddenWidth, 0)
	add("blk.0.ffn_up", width, hiddenWidth, 0)
	add("blk.0.ffn_down", hiddenWidth, width, 0)
	return index, weights
}
