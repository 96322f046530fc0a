// Package dial connects to csidhd, with or without mutual TLS.
package dial

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// FromArguments takes ADDRESS, or ADDRESS CA CERT KEY.
func FromArguments(arguments []string) (*grpc.ClientConn, error) {
	if len(arguments) == 1 {
		return grpc.NewClient(arguments[0], grpc.WithTransportCredentials(insecure.NewCredentials()))
	}
	if len(arguments) != 4 {
		return nil, errors.New("the arguments are ADDRESS [CA CERT KEY]")
	}
	ca, err := os.ReadFile(arguments[1])
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(ca) {
		return nil, fmt.Errorf("%s holds no PEM certificate", arguments[1])
	}
	identity, err := tls.LoadX509KeyPair(arguments[2], arguments[3])
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{identity}}
	return grpc.NewClient(arguments[0], grpc.WithTransportCredentials(credentials.NewTLS(config)))
}
