//go:build tools

package main

// Keeps the module that the tests switch to among the requirements.
import _ "csidhd/hpqc/ctidh512"
