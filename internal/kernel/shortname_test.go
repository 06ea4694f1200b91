package kernel

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var hashDigits = regexp.MustCompile(`#[0-9a-f]{6}$`)

// unhashed leaves only the "#" of a short name's hash.
func unhashed(description Description) Description {
	description.ShortName = hashDigits.ReplaceAllString(description.ShortName, "#")
	return description
}

func TestKernelsThatDifferHaveDifferentShortNames(t *testing.T) {
	classifier := newClassifier(t)
	assert.Equal(t, "mul_mat_vec_q<12,1,true>", classifier.Describe("_Z13mul_mat_vec_qIL9ggml_type12ELi1ELb1EEvPKv").ShortName)
	assert.Equal(t, "cutlass::Kernel2<cutlass_80_gemm>", classifier.Describe("void cutlass::Kernel2<cutlass_80_gemm>(Params)").ShortName)
	long := strings.Repeat("Tile, ", 30)
	seen := map[string]string{}
	for _, form := range []string{
		"_Z13mul_mat_vec_qIL9ggml_type1@ELi1ELb1EEvPKv",
		"_Z13mul_mat_vec_qIL9ggml_type8ELi@ELb0EEvPKv",
		"_Z13mul_mat_vec_qIL9ggml_type8ELi@ELb",
		"void mul_mat_vec_q<(ggml_type)2, (int)-@>(float*)",
		"void flash_fwd<Traits<" + long + "@>>(Params)",
		"void Scan<@>::run<float>(float*)",
		"void at::native::vectorized_elementwise_kernel<@, at::native::FillFunctor<float>>(int)",
		"Cijk_" + strings.Repeat("MT256_", 40) + "WG@",
	} {
		for _, digit := range "1248" {
			symbol := strings.Replace(form, "@", string(digit), 1)
			short := requireSound(t, classifier, symbol).ShortName
			assert.NotContains(t, seen, short, symbol)
			seen[short] = symbol
		}
	}
}
