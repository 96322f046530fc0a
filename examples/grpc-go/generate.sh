#!/bin/sh
# Generates the package csidhv1 from the schema, with the plugins that go.mod pins.
set -eu

plugins=$(mktemp -d)
trap 'rm -r "$plugins"' EXIT
GOBIN=$plugins go install google.golang.org/protobuf/cmd/protoc-gen-go google.golang.org/grpc/cmd/protoc-gen-go-grpc

schema=csidh/v1/key_exchange.proto
options=module=csidhd/example,M$schema=csidhd/example/csidhv1
PATH=$plugins:$PATH protoc --proto_path=../../proto --go_out="$options:." --go-grpc_out="$options:." "$schema"
