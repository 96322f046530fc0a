// A module of its own, since hpqc has many dependencies, needs a new Go, and is under the AGPL.
module csidhd/hpqc

go 1.26.2

require (
	csidhd v0.0.0
	github.com/katzenpost/hpqc v0.0.85-0.20260715190213-e598e7ee2843
)

replace csidhd => ../
