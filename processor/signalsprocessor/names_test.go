package signalsprocessor

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/gpuprof/gpuprof/internal/segment"
	"github.com/gpuprof/gpuprof/internal/vocab"
	"github.com/gpuprof/gpuprof/processor/signalsprocessor/internal/metadata"
)

const normSymbol = "_ZN4vllm15rms_norm_kernelIfEEvPT_"

func TestEveryBadSettingIsNamed(t *testing.T) {
	require.NoError(t, NewFactory().CreateDefaultConfig().(*Config).Validate())
	err := (&Config{Rules: []Rule{{Category: "vision", Match: "("}}, TopKernels: -1, ExportInterval: -1}).Validate()
	for _, setting := range []string{"rules[0]", "top_kernels", "export_interval"} {
		require.ErrorContains(t, err, setting)
	}
}

func TestKernelsKeepTheirSymbolAndGainAShortNameAndCategory(t *testing.T) {
	out := newPipeline(t, Config{}).process(newReading("p", 2).kernel(vocab.KernelDuration, gpu0, normSymbol, amount{1, 5}))
	require.Equal(t, normSymbol, out[0].text(vocab.AttrKernelName))
	require.Equal(t, "rms_norm_kernel", out[0].text(vocab.AttrKernelShortName))
	require.Equal(t, "normalization", out[0].text(vocab.AttrCategory))
}

func TestCategoriesJoinEagerAndGraphTime(t *testing.T) {
	in := newReading("p", 2).
		kernel(vocab.KernelDuration, gpu0, "sgemm", amount{1, 100}).
		kernel(vocab.GraphKernelDuration, gpu0, "sgemm", amount{2, 200}).
		kernel(vocab.GraphKernelDuration, gpu0, normSymbol, amount{count: 4}).
		kernel(vocab.GraphKernelDuration, gpu0, segment.NameGraphCopies, amount{8, 30}).
		kernel(vocab.GraphKernelDuration, gpu0, vocab.NameUnattributed, amount{sum: 50})
	in.Histogram(vocab.GraphDuration, vocab.AttrHWID, gpu0, vocab.AttrGraphID, "ab").SetSum(280)
	in.Int(vocab.KernelOverlap, 7, vocab.AttrHWID, gpu0, vocab.AttrKernelName, "sgemm")
	out := newPipeline(t, Config{}).process(in)

	require.Equal(t, map[string]uint64{"matmul": 300, "memory": 30, "unattributed": 50}, byCategory(out, vocab.CategoryTime))
	require.Equal(t, map[string]uint64{"matmul": 200, "memory": 30}, byCategory(out, vocab.CategoryEstimatedTime))
	require.Equal(t, map[string]uint64{"matmul": 3, "normalization": 4, "memory": 8, "unattributed": 0}, byCategory(out, vocab.CategoryCalls))
	require.Equal(t, map[string]uint64{"matmul": 7}, byCategory(out, vocab.CategoryOverlap))
}

func TestUserRulesComeFirst(t *testing.T) {
	p := newPipeline(t, Config{Rules: []Rule{{Category: "vision", Match: "PATCH", Unless: "text"}}})
	out := p.process(newReading("p", 2).
		kernel(vocab.KernelDuration, gpu0, "patch_sgemm", amount{1, 1}).
		kernel(vocab.KernelDuration, gpu0, "text_patch_sgemm", amount{1, 2}))
	require.Equal(t, map[string]uint64{"vision": 1, "matmul": 2}, byCategory(out, vocab.CategoryTime))
}

func TestGraphsAreNamedBySizeAndLeadingKernels(t *testing.T) {
	in := newReading("p", 2)
	graph := in.Histogram(vocab.GraphDuration, vocab.AttrGraphID, "ab").Attributes()
	graph.PutInt(vocab.AttrGraphNodes, 12)
	require.NoError(t, graph.PutEmptySlice(vocab.AttrGraphKernels).FromRaw([]any{normSymbol, "sgemm"}))
	in.Histogram(vocab.GraphDuration, vocab.AttrGraphID, vocab.NameOther)
	out := newPipeline(t, Config{}).process(in)
	require.Equal(t, "12 nodes: rms_norm_kernel, sgemm", out[0].text(vocab.AttrGraphName))
	require.Equal(t, vocab.NameOther, out[1].text(vocab.AttrGraphName))
}

func TestAForeignMetricWithOurNamePassesUnchanged(t *testing.T) {
	in := newReading("p", 2)
	in.Int(&vocab.Metric{Name: vocab.KernelDuration.Name, Kind: vocab.Gauge}, 1)
	before := pmetric.NewMetrics()
	in.CopyTo(before)
	p := newPipeline(t, Config{TopKernels: 1})
	p.consume(in.Metrics)
	require.Equal(t, before, p.latest())
}

func TestTimelineSamplesGainACategoryOnce(t *testing.T) {
	profiles := pprofile.NewProfiles()
	dictionary, lookup := vocab.NewDictionary(profiles.Dictionary()), vocab.Lookup{Tables: profiles.Dictionary()}
	profile := profiles.ResourceProfiles().AppendEmpty().ScopeProfiles().AppendEmpty().Profiles().AppendEmpty()
	profile.SampleType().SetTypeStrindex(dictionary.String(vocab.SampleGPUTime))
	for range 2 { // Alone and in a graph.
		profile.Samples().AppendEmpty().SetStackIndex(dictionary.Stack(normSymbol))
	}
	p, err := createProfiles(t.Context(), processortest.NewNopSettings(metadata.Type), &Config{}, consumertest.NewNop())
	require.NoError(t, err)
	for range 2 { // At the source and at a gateway.
		require.NoError(t, p.ConsumeProfiles(t.Context(), profiles))
	}

	for _, sample := range profile.Samples().All() {
		stack, function, ok := lookup.Leaf(sample)
		require.True(t, ok)
		require.Equal(t, 2, stack.LocationIndices().Len())
		require.Equal(t, "rms_norm_kernel", lookup.String(function.NameStrindex()))
		require.Equal(t, normSymbol, lookup.String(function.SystemNameStrindex()))
		require.Equal(t, 1, sample.AttributeIndices().Len())
		require.Equal(t, "normalization", lookup.Attribute(sample.AttributeIndices(), vocab.AttrCategory))
	}
}
