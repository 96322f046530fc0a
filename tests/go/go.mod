module tests

go 1.19

require (
	codeberg.org/vula/highctidh v1.0.2024092800
	csidhd v0.0.0
)

require github.com/mattn/go-pointer v0.0.1 // indirect

replace csidhd => ../../sdk/go
