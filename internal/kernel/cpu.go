package kernel

//go:generate go run -C generate .

// useAVX2 sends kernels to their assembly, which takes the whole blocks and
// returns how far it got; the Go twin does the rest. Only tests change it.
var useAVX2 = detectAVX2()

// Path names the kernels in use: "avx2" or "portable".
func Path() string {
	if useAVX2 {
		return "avx2"
	}
	return "portable"
}
