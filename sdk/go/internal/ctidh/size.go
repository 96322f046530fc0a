// Package ctidh is highctidh's Go interface for every size. The packages under highctidh give it its names.
package ctidh

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"csidhd"
	"csidhd/internal/keyspace"
)

// Size names one size, so that the keys of each are a type of their own.
type Size interface{ Parameters() *Parameters }

func parametersOf[S Size]() *Parameters {
	var size S
	return size.Parameters()
}

// Parameters has what one size's keys share.
type Parameters struct {
	Bits                          int
	Name                          string
	PublicKeySize, PrivateKeySize int

	ErrBlindDataSizeInvalid, ErrPublicKeyValidation, ErrPublicKeySize, ErrPrivateKeySize, ErrCTIDH error

	suite      string
	once       sync.Once
	exchangers []*csidhd.Exchanger
	unopened   error
}

// NewParameters opens nothing yet.
func NewParameters(bits int) *Parameters {
	name := fmt.Sprintf("CTIDH-%d", bits)
	p := &Parameters{
		Bits: bits, Name: name, suite: strings.ToLower(name),

		ErrBlindDataSizeInvalid: errors.New(name + ": blinding data size invalid"),
		ErrPublicKeyValidation:  errors.New(name + ": public key validation failure"),
		ErrPublicKeySize:        errors.New(name + ": raw public key data size is wrong"),
		ErrPrivateKeySize:       errors.New(name + ": raw private key data size is wrong"),
		ErrCTIDH:                errors.New(name + ": group action failure"),
	}
	for _, suite := range keyspace.Suites {
		if suite.Name == p.suite {
			p.PublicKeySize, p.PrivateKeySize = suite.PublicKeySize, suite.PrivateKeySize()
		}
	}
	return p
}

// open reads CSIDH_SOCKET as the provider does.
func (p *Parameters) open() {
	add := func(exchanger *csidhd.Exchanger, err error) {
		if p.exchangers = append(p.exchangers, exchanger); err != nil {
			p.unopened = err
		}
	}
	list := strings.NewReplacer(" unix:", ",unix:", "\tunix:", ",unix:").Replace(os.Getenv("CSIDH_SOCKET"))
	for _, address := range strings.Split(list, ",") {
		if address = strings.TrimSpace(address); address != "" {
			add(csidhd.Dial(p.suite, address))
		}
	}
	if len(p.exchangers) == 0 {
		add(csidhd.Open(p.suite))
	}
}

// ask takes the daemons in turn, until one serves. A bad key gives refusal itself, as programs compare it with ==.
func (p *Parameters) ask(refusal error, call func(context.Context, *csidhd.Exchanger) error) error {
	p.once.Do(p.open)
	err := p.unopened
	for i := 0; p.unopened == nil && i < len(p.exchangers); i++ {
		if err = call(context.Background(), p.exchangers[i]); !errors.Is(err, csidhd.ErrUnavailable) {
			break
		}
	}
	if errors.Is(err, csidhd.ErrInvalidKey) {
		return refusal
	}
	return p.named(err)
}

func (p *Parameters) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", p.Name, err)
}
