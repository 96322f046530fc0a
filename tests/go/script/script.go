// Package script has the random choices of the programs that compare highctidh with csidhd.
package script

import (
	"encoding"
	"fmt"
	"io"
	"math/rand"
	"os"
	"sort"
	"strconv"
)

// Random makes every choice from the seed.
type Random struct {
	*rand.Rand
	rounds int
}

// FromArguments takes SEED ROUNDS.
func FromArguments() Random {
	seed, _ := strconv.ParseInt(os.Args[1], 10, 64)
	rounds, _ := strconv.Atoi(os.Args[2])
	return Random{rand.New(rand.NewSource(seed)), rounds}
}

func OneOf[T any](random Random, choices ...T) T { return choices[random.Intn(len(choices))] }

func (r Random) Flipped(key []byte) []byte {
	key[r.Intn(len(key))] ^= 1 << r.Intn(8)
	return key
}

func (r Random) Resized(key []byte) []byte {
	return OneOf(r, key, key, nil, key[:r.Intn(len(key))], append(key, 0))
}

func (r Random) Mangled(key []byte) []byte { return OneOf(r, r.Flipped, r.Resized)(key) }

// NotingReader notes the size of each read.
type NotingReader struct {
	io.Reader
	Sizes []int
}

func (r *NotingReader) Read(bytes []byte) (int, error) {
	r.Sizes = append(r.Sizes, len(bytes))
	return r.Reader.Read(bytes)
}

// Key is a public or a private one.
type Key interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
	encoding.BinaryMarshaler
	Reset()
}

// ThroughText writes one key, may damage the text, and reads it into the other. Then it resets the first.
func ThroughText(random Random, from, to Key) []any {
	text, written := from.MarshalText()
	read := to.UnmarshalText([]byte(OneOf(random, string(text), string(text)+"\n", string(text[4:]), "!"+string(text))))
	from.Reset()
	emptied, _ := from.MarshalBinary()
	loaded, _ := to.MarshalBinary()
	return []any{string(text), written, read, loaded, emptied}
}

// Calls are named.
type Calls map[string]func() any

// Play makes each action once in a round, and each quick call a few times, in a random order.
func (r Random) Play(actions, quick Calls, keySize int) {
	var names []string
	for round := 0; round < r.rounds; round++ {
		for name := range actions {
			names = append(names, name)
		}
		for name := range quick {
			for times := 0; times < 512/keySize; times++ {
				names = append(names, name)
			}
		}
	}
	sort.Strings(names)
	r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for _, name := range names {
		if call, found := actions[name]; found {
			show(name, call)
		} else {
			show(name, quick[name])
		}
	}
}

func show(name string, call func() any) {
	defer func() {
		if thrown := recover(); thrown != nil {
			fmt.Println(name, "panics:", thrown)
		}
	}()
	fmt.Println(name, call())
}
