// Makes every call with grpc-go, and exits with 1 at the first wrong answer. It is built inside the Go example's module.
package main

import (
	"bytes"
	"context"
	"log"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	pb "csidhd/example/csidhv1"
	"csidhd/example/dial"
)

const suite = "ctidh-511"

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func expect(holds bool, what string) {
	if !holds {
		log.Fatal("expected ", what)
	}
}

func derive(privateKey, peer []byte) *pb.DeriveRequest {
	return &pb.DeriveRequest{Suite: suite, Key: &pb.DeriveRequest_PrivateKey{PrivateKey: privateKey}, PeerPublicKey: peer}
}

func main() {
	connection := must(dial.FromArguments(os.Args[1:]))
	daemon := pb.NewKeyExchangeClient(connection)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()

	alice := must(daemon.GenerateKeyPair(ctx, &pb.GenerateKeyPairRequest{Suite: suite}))
	bob := must(daemon.GenerateKeyPair(ctx, &pb.GenerateKeyPairRequest{Suite: suite}))
	key := &pb.GetPublicKeyRequest_PrivateKey{PrivateKey: alice.PrivateKey}
	again := must(daemon.GetPublicKey(ctx, &pb.GetPublicKeyRequest{Suite: suite, Key: key}))
	expect(bytes.Equal(again.PublicKey, alice.PublicKey), "the same public key")
	expect(must(daemon.Validate(ctx, &pb.ValidateRequest{Suite: suite, PublicKey: bob.PublicKey})).Valid, "a valid key")

	// A full batch is longer than one HTTP/2 frame, both ways.
	requests := []*pb.DeriveRequest{derive(bob.PrivateKey, alice.PublicKey)}
	for len(requests) < 1024 {
		requests = append(requests, derive(bob.PrivateKey, []byte{1}))
	}
	results := must(daemon.DeriveBatch(ctx, &pb.DeriveBatchRequest{Requests: requests})).Results
	shared := must(daemon.Derive(ctx, derive(alice.PrivateKey, bob.PublicKey))).SharedCurve
	expect(len(shared) == 64 && bytes.Equal(shared, results[0].GetSharedCurve()), "the same shared curve")
	expect(results[1023].GetError().GetReason() == "WRONG_LENGTH", "a refusal in the batch")

	sent := must(daemon.Encapsulate(ctx, &pb.EncapsulateRequest{Suite: suite, PublicKey: bob.PublicKey}))
	received := must(daemon.Decapsulate(ctx, &pb.DecapsulateRequest{
		Suite:      suite,
		Key:        &pb.DecapsulateRequest_PrivateKey{PrivateKey: bob.PrivateKey},
		PublicKey:  bob.PublicKey,
		Ciphertext: sent.Ciphertext,
	}))
	expect(len(sent.SharedSecret) == 32 && bytes.Equal(sent.SharedSecret, received.SharedSecret), "the same secret")

	_, err := daemon.Derive(ctx, derive(alice.PrivateKey, make([]byte, 64)))
	expect(status.Code(err) == codes.InvalidArgument, "INVALID_ARGUMENT")
	expect(strings.HasPrefix(status.Convert(err).Message(), "BASE_CURVE: "), "the reason BASE_CURVE")

	serving := must(health.NewHealthClient(connection).Check(ctx, &health.HealthCheckRequest{})).Status
	expect(serving == health.HealthCheckResponse_SERVING, "SERVING")
	os.Stdout.WriteString(must(daemon.GetStatus(ctx, &pb.GetStatusRequest{})).Io)
}
