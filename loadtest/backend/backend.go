// Package backend lets a program or a plugin tell the load tester how to start a server.
// A backend only writes a Plan. The tester starts the server, waits for it, keeps its log and stops it.
//
// That work, the built-in backends and the running of plugins are in internal/tester/launch.
package backend

import "context"

// Protocol is the version of Request and Plan. Within a version, fields are only added.
const Protocol = 1

// Backend knows how to start one kind of server.
type Backend interface {
	// Name is what messages and reports call the backend.
	Name() string
	// Plan says how to start a server for the request. It starts nothing that outlasts the call.
	Plan(ctx context.Context, req Request) (Plan, error)
}

// Request is what the user asked for. A plugin reads it as JSON from standard input.
type Request struct {
	Protocol int `json:"protocol"`
	// Model is the user's --model. It can be empty.
	Model string `json:"model"`
	// API is the user's --api, or its default.
	API string `json:"api"`
	// Port is a free loopback port for the server.
	Port int `json:"port"`
	// Args are the arguments after "--".
	Args []string `json:"args"`
}

// Plan is how to run a server. A plugin prints it as JSON. Only Command and URL are required.
type Plan struct {
	// Command is a program and its arguments. No shell reads them.
	Command []string `json:"command"`
	// URL is the base URL that the server will answer at.
	URL string `json:"url"`
	// API is what to speak to the server, unless the user chose.
	API string `json:"api,omitempty"`
	// Model is the name to ask the server for, where that differs from Request.Model.
	Model string `json:"model,omitempty"`
	// ReadyPath is a path on URL's host that answers 2xx once the server is ready.
	// Without it the API's usual health route is asked, and a server that lacks it is ready once it answers.
	ReadyPath string `json:"ready_path,omitempty"`
	// ReadyURL replaces ReadyPath where readiness is on another port.
	ReadyURL string `json:"ready_url,omitempty"`
	// MetricsURL is where Prometheus metrics are, if not at URL's /metrics.
	MetricsURL string `json:"metrics_url,omitempty"`
	// Env is added to the tester's own environment.
	Env map[string]string `json:"env,omitempty"`
	// Dir is the working folder of Command and StopCommand.
	Dir string `json:"dir,omitempty"`
	// StopCommand stops a server that signals do not reach, such as one in a container.
	// With it, Command may exit with status 0 and leave the server running.
	StopCommand []string `json:"stop_command,omitempty"`
	// Version is the server's version, for the report.
	Version string `json:"version,omitempty"`
}
