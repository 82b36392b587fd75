package launch

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/inferpace/inferpace/loadtest/backend"
)

const loopback = "127.0.0.1"

// address is where a server listens.
type address struct {
	secure bool
	host   string
	port   int
}

// addressOf reads a URL that checkURL has passed.
func addressOf(rawURL string) address {
	parsed, _ := url.Parse(rawURL)
	at := address{secure: parsed.Scheme == "https", host: parsed.Hostname(), port: 80}
	if port, err := strconv.Atoi(parsed.Port()); err == nil {
		at.port = port
	} else if at.secure {
		at.port = 443
	}
	return at
}

func (a address) String() string { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }

func (a address) url() string {
	if a.secure {
		return "https://" + a.String()
	}
	return "http://" + a.String()
}

func (a address) isLoopback() bool { return a.host == "localhost" || net.ParseIP(a.host).IsLoopback() }

// answers reports whether something accepts connections at the address.
func (a address) answers(ctx context.Context) bool {
	dialer := net.Dialer{Timeout: time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", a.String())
	if err != nil {
		return false
	}
	conn.Close()
	return true
}

// addressesOf lists where the plan's server must listen before it is ready.
func addressesOf(plan backend.Plan) []address {
	if plan.ReadyURL == "" {
		return []address{addressOf(plan.URL)}
	}
	return []address{addressOf(plan.URL), addressOf(plan.ReadyURL)}
}

// checkPortsFree refuses to start beside a server that would answer in the new one's place.
func checkPortsFree(ctx context.Context, plan backend.Plan) error {
	for _, at := range addressesOf(plan) {
		if at.answers(ctx) {
			return fmt.Errorf("%s is already in use: stop what holds it, choose another port, or test it as it is with --url and no backend", at)
		}
	}
	return nil
}

// freePorts finds n different ports, none of them taken, by holding each until it has them all.
func freePorts(n int, taken ...int) ([]int, error) {
	var ports []int
	for len(ports) < n {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
		if err != nil {
			return nil, fmt.Errorf("cannot find a free port: %w", err)
		}
		defer listener.Close()
		if port := listener.Addr().(*net.TCPAddr).Port; !slices.Contains(taken, port) {
			ports = append(ports, port)
		}
	}
	return ports, nil
}
