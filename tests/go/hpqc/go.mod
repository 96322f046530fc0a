module tests/hpqc

go 1.26.2

require (
	csidhd/hpqc v0.0.0
	github.com/katzenpost/hpqc v0.0.85-0.20260715190213-e598e7ee2843
	tests v0.0.0
)

require (
	codeberg.org/vula/highctidh v1.0.2025051200 // indirect
	csidhd v0.0.0 // indirect
	github.com/mattn/go-pointer v0.0.1 // indirect
)

replace (
	csidhd => ../../../sdk/go
	csidhd/hpqc => ../../../sdk/go/hpqc
	tests => ../
)
