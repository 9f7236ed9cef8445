package kernel

//go:generate go run -C generate .

// These send kernels to their assembly, which takes the whole blocks and returns how
// far it got; the Go twin does the rest. useAVX512 implies useAVX2, and only a few
// kernels have that form. Only tests change them.
var useAVX2, useAVX512 = detect()

// Path names the kernels in use: "avx512", "avx2" or "portable".
func Path() string {
	switch {
	case useAVX512:
		return "avx512"
	case useAVX2:
		return "avx2"
	default:
		return "portable"
	}
}
