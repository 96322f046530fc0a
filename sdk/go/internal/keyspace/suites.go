// Package keyspace draws and checks private keys. It is in Go because that must also work without cgo, and the daemon
// has no call for it. No branch or index depends on a key.
package keyspace

// Suite is a field and a space of private keys. docs/keys.md describes them.
type Suite struct {
	Name          string
	PublicKeySize int
	sizes, bounds []int // Of each group of primes. Without sizes, each prime is a group.
	dummyFree     bool  // Each exponent has its bound's parity.
	nibbles       bool  // Keys are written with two exponents in a byte.
}

// Suites has the default first.
var Suites = []*Suite{
	{
		Name: "csidh-512", PublicKeySize: 64,
		bounds: []int{5, 6, 7, 7, 7, 7, 7, 8, 8, 8, 9, 10, 10, 10, 10, 9, 9, 9, 8, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7,
			7, 6, 6, 6, 6, 6, 5, 5, 5, 5, 5, 5, 5, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 3, 3, 3, 3,
			3, 3, 3, 3, 3, 3, 2, 2, 2, 2, 2, 1},
	},
	{
		Name: "csidh-512-df", PublicKeySize: 64, dummyFree: true,
		bounds: []int{13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13,
			13, 13, 13, 13, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 8, 8,
			8, 8, 8, 8, 8, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 5},
	},
	{
		Name: "csidh-512-ref", PublicKeySize: 64, nibbles: true,
		bounds: []int{5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5,
			5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5,
			5, 5, 5, 5, 5, 5, 5, 5, 5, 5},
	},
	{
		Name: "ctidh-511", PublicKeySize: 64,
		sizes:  []int{2, 3, 4, 4, 5, 5, 5, 5, 5, 7, 7, 8, 7, 6, 1},
		bounds: []int{6, 9, 11, 11, 12, 12, 12, 12, 12, 12, 12, 12, 8, 6, 1},
	},
	{
		Name: "ctidh-512", PublicKeySize: 64,
		sizes:  []int{2, 3, 4, 4, 5, 5, 6, 7, 7, 8, 8, 6, 8, 1},
		bounds: []int{10, 14, 16, 17, 17, 17, 18, 18, 18, 18, 18, 13, 13, 1},
	},
	{
		Name: "ctidh-1024", PublicKeySize: 128,
		sizes:  []int{2, 3, 5, 4, 6, 6, 6, 6, 6, 7, 7, 7, 6, 7, 7, 5, 6, 5, 10, 3, 10, 5, 1},
		bounds: []int{2, 4, 5, 5, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 5, 5, 3, 6, 2, 6, 2, 0},
	},
	{
		Name: "ctidh-2048", PublicKeySize: 256,
		sizes:  []int{9, 10, 8, 8, 7, 10, 12, 11, 10, 15, 10, 9, 8, 6, 10, 13, 10, 9, 12, 13, 10, 10, 10, 1},
		bounds: []int{1, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 2, 0, 2, 0},
	},
	{
		Name: "ctidh-4096", PublicKeySize: 512,
		sizes: []int{10, 10, 8, 10, 10, 10, 9, 10, 10, 13, 10, 9, 8, 9, 10, 10, 10, 10, 11, 13, 10, 10, 10, 10, 11,
			11},
		bounds: []int{1, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 2, 3, 0},
	},
}

// groupSize is the number of primes in a group.
func (s *Suite) groupSize(group int) int {
	if s.sizes == nil {
		return 1
	}
	return s.sizes[group]
}

func (s *Suite) primes() (count int) {
	for group := range s.bounds {
		count += s.groupSize(group)
	}
	return count
}

// PrivateKeySize is the length of a key as it is written.
func (s *Suite) PrivateKeySize() int {
	if s.nibbles {
		return s.primes() / 2
	}
	return s.primes()
}
