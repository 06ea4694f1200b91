package step

import (
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/require"
)

func TestAPayloadIsReadAsItWasWrittenAndNotIfItIsCutShort(t *testing.T) {
	random := rand.New(rand.NewSource(24))
	for range 200 {
		for _, kind := range []reflect.Type{reflect.TypeFor[Log](), reflect.TypeFor[Excerpt]()} {
			value, _ := quick.Value(kind, random)
			sent, read := reflect.New(kind), reflect.New(kind)
			sent.Elem().Set(value)
			data := Append(nil, sent.Interface().(Payload))
			require.True(t, Decode(data, read.Interface().(Payload)))
			require.Equal(t, withNilLists(sent.Elem()), read.Elem().Interface())
			require.False(t, Decode(data[:random.Intn(len(data))], reflect.New(kind).Interface().(Payload)))
		}
	}
}

func withNilLists(value reflect.Value) any {
	if value.Kind() == reflect.Struct {
		for _, field := range value.Fields() {
			withNilLists(field)
		}
	} else if value.Len() == 0 {
		value.SetZero()
	}
	return value.Interface()
}

func FuzzDecode(f *testing.F) {
	f.Add(Append(nil, &Log{{At: 1, Length: 2, Phase: "decode", Slow: &Slow{Cause: "gc"}}}))
	f.Add(Append(nil, &Excerpt{Texts: []string{"", "gemm"}, Kernels: []Launch{{Name: 1}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var log Log
		var excerpt Excerpt
		Decode(data, &log)
		Decode(data, &excerpt)
		require.LessOrEqual(t, max(len(log), len(excerpt.Texts)+len(excerpt.Kernels)), len(data))
	})
}
