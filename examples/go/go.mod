module exchange

go 1.19

require csidhd v0.0.0

// Once installed, it is in share/gocode/src/csidhd.
replace csidhd => ../../sdk/go
