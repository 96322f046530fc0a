module csidhd

go 1.19
