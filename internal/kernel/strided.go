package kernel

// These kernels take one word of each of some keys, which lie width words apart.

// Deposit puts values[i]<<shift into words[i*width]. A shift of 0 replaces the word, and any
// other adds its bits.
func Deposit(words []uint64, width int, values []uint64, shift int) {
	i := 0
	if useAVX2 && reaches(words, width, len(values)) {
		i = depositAVX2(words, width, values, shift&63)
	}
	for ; i < len(values) && shift == 0; i++ {
		words[i*width] = values[i]
	}
	for ; i < len(values); i++ {
		words[i*width] |= values[i] << (shift & 63)
	}
}

// Extract sets values[i] to words[i*width]>>shift & mask.
func Extract(values, words []uint64, width, shift int, mask uint64) {
	i := 0
	if useAVX2 && reaches(words, width, len(values)) {
		i = extractAVX2(words, width, values, shift&63, mask)
	}
	for ; i < len(values); i++ {
		values[i] = words[i*width] >> (shift & 63) & mask
	}
}

// AddProducts adds to values[i] the two halves, joined by XOR, of weight times what Extract would give.
func AddProducts(values, words []uint64, width, shift int, mask, weight uint64) {
	i := 0
	if useAVX2 && reaches(words, width, len(values)) {
		i = addProductsAVX2(words, width, values, shift&63, mask, weight)
	}
	for ; i < len(values); i++ {
		values[i] += fold(words[i*width]>>(shift&63)&mask, weight)
	}
}

// reaches reports whether words has those of n keys.
func reaches(words []uint64, width, n int) bool { return width > 0 && n <= (len(words)+width-1)/width }
