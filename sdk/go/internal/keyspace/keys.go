package keyspace

import (
	"crypto/subtle"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"csidhd/internal/call"
)

// As in daemon/groupaction/key_stream.cpp, which explains the method.
const maxTriesPerGroup = 10_000

// Conditions on secrets are masks: -1 or 0.
func isNegative(x int64) int64 { return x >> 63 }
func isZero(x int64) int64     { return ^((x | -x) >> 63) }

func isAllZero(bytes []byte) bool {
	return subtle.ConstantTimeCompare(bytes, make([]byte, len(bytes))) == 1
}

// Parse checks a key, and gives a copy as it is written.
func (s *Suite) Parse(encoded []byte) ([]byte, error) {
	exponents := make([]byte, s.primes())
	defer call.Wipe(exponents)
	switch len(encoded) {
	case len(exponents):
		copy(exponents, encoded)
	case s.PrivateKeySize():
		for i, pair := range encoded {
			exponents[2*i], exponents[2*i+1] = byte(int8(pair)>>4), byte(int8(pair<<4)>>4)
		}
	default:
		return nil, call.Fail("WRONG_LENGTH",
			fmt.Sprintf("a private key of %s has %d bytes, not %d", s.Name, s.PrivateKeySize(), len(encoded)))
	}
	// Public: such keys are refused, and which group broke its bound is not told.
	if s.isOutside(exponents) != 0 {
		text := "a private key of " + s.Name + " cannot have these exponents; is it a key of another suite?"
		if strings.HasPrefix(s.Name, "ctidh") {
			text += " Go programs that link several sizes of highctidh also make such keys; see docs/highctidh.md"
		}
		return nil, call.Fail("OUTSIDE_KEY_SPACE", text)
	}
	if isAllZero(exponents) {
		return nil, call.Fail("ZERO_KEY", "the private key is all zeros, like a wiped buffer")
	}
	key := make([]byte, s.PrivateKeySize())
	for i := range key {
		if s.nibbles {
			key[i] = exponents[2*i]<<4 | exponents[2*i+1]&15
		} else {
			key[i] = exponents[i]
		}
	}
	return key, nil
}

func (s *Suite) isOutside(exponents []byte) (outside int64) {
	for group, bound := range s.bounds {
		slack := int64(bound)
		for _, each := range exponents[:s.groupSize(group)] {
			exponent := int64(int8(each))
			slack -= exponent - isNegative(exponent)&(2*exponent)
		}
		outside |= isNegative(slack)
		if s.dummyFree {
			outside |= -(slack & 1)
		}
		exponents = exponents[s.groupSize(group):]
	}
	return outside
}

// Draw gives the key that libcsidh and highctidh draw from the same bytes, with reads of the same sizes.
func (s *Suite) Draw(stream io.Reader) ([]byte, error) {
	exponents := make([]byte, s.primes())
	defer call.Wipe(exponents)
	words := wordReader{stream: stream}
	defer words.wipe()
	rest := exponents
	for group, bound := range s.bounds {
		if err := s.drawGroup(rest[:s.groupSize(group)], bound, &words); err != nil {
			return nil, err
		}
		rest = rest[s.groupSize(group):]
	}
	// Public: a random stream gives neither.
	if words.ones == 0 || isAllZero(exponents) {
		return nil, errNoKey
	}
	return s.Parse(exponents)
}

var errNoKey = call.Fail("RANDOMNESS_FAILED", "the stream yields no key, so it is not random")

func (s *Suite) drawGroup(exponents []byte, bound int, words *wordReader) error {
	row, signs := words.room[:len(exponents)+bound], words.room[len(words.room)-1:]
	for tries := 0; tries < maxTriesPerGroup; tries++ {
		if err := words.read(row); err != nil {
			return err
		}
		// Public, here and below: a failed try is thrown away, and the next takes fresh bytes.
		if shuffle(row, len(exponents)) != 0 {
			continue
		}
		if err := words.read(signs); err != nil {
			return err
		}
		if s.readOff(exponents, row, signs[0]) == 0 {
			return nil
		}
	}
	return errNoKey
}

// wordReader reads signed 32-bit words. It has room for any group's row and signs.
type wordReader struct {
	stream io.Reader
	ones   int64 // Every bit that was ever set.
	room   [32]int64
	bytes  [4 * 32]byte
}

func (r *wordReader) read(words []int64) error {
	if _, err := io.ReadFull(r.stream, r.bytes[:4*len(words)]); err != nil {
		return err
	}
	for i := range words {
		words[i] = int64(int32(binary.LittleEndian.Uint32(r.bytes[4*i:])))
		r.ones |= words[i]
	}
	return nil
}

//go:noinline
func (r *wordReader) wipe() { *r = wordReader{} }

// shuffle marks the first words as bars and sorts them among the stars. It gives whether two of the lowest tie.
func shuffle(row []int64, bars int) (tie int64) {
	for i := range row {
		row[i] &^= 1
		if i < bars {
			row[i] |= 1
		}
	}
	for end := len(row); end > 1; end-- {
		for i := 1; i < end; i++ {
			difference := isNegative(row[i]-row[i-1]) & (row[i] ^ row[i-1])
			row[i] ^= difference
			row[i-1] ^= difference
		}
	}
	for i := 1; i < bars; i++ {
		tie |= isZero((row[i] ^ row[i-1]) &^ 1)
	}
	return tie
}

// readOff writes the exponents, and gives whether they must be drawn again.
func (s *Suite) readOff(exponents []byte, row []int64, signs int64) (again int64) {
	slack := int64(len(row) - len(exponents))
	excused := int64(len(exponents)) - slack
	for i := range exponents {
		stars, barsToGo := int64(0), int64(i)
		for _, word := range row {
			stars += isZero(barsToGo) & ^word & 1
			barsToGo -= word & 1
		}
		zero, negative := isZero(stars), -(signs >> i & 1)
		excused -= zero & 1
		again |= zero & negative & isNegative(excused)
		exponents[i] = byte(stars - negative&(2*stars))
		slack -= stars
	}
	if s.dummyFree {
		again |= -(slack & 1)
	}
	return again
}
