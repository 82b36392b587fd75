// Package health asks a mock on this machine whether it is ready.
package health

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/inferpace/inferpace/mockserver/config"
)

// Check returns nil if the mock that listens with these settings is ready.
func Check(ctx context.Context, listen config.Listen) error {
	url := healthURL(listen)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	// The certificate names the mock as others reach it, and this request carries no secret.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	client := &http.Client{Transport: transport, Timeout: 3 * time.Second}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("no mock answers at %s (%w): start serve, or give its --port", url, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return nil
}

func healthURL(listen config.Listen) string {
	scheme := "http"
	if listen.TLSCert != "" {
		scheme = "https"
	}
	host := listen.Host
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(listen.Port)) + "/health"
}
