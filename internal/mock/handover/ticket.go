package handover

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Way is the protocol by which a router asks for prefill and decode apart.
type Way uint8

const (
	// Together is an ordinary request.
	Together Way = iota
	// AskPrefill is the first of vLLM's two requests.
	AskPrefill
	// AskDecode is the second, which follows the reply to the first.
	AskDecode
	// ByRoom is SGLang's request, which goes to both replicas at once. Each one's role says what it does.
	ByRoom
)

// Ticket is what a request says of its other half.
type Ticket struct {
	Way Way
	// Key names the room, and Desk, Host and Port where it is. A Port of 0 was not given.
	Key, Desk, Host string
	Port            int
}

const (
	roomPrefix = "room-"
	// noTransferHost is SGLang's mark for a request that has no peer, such as a health check.
	noTransferHost = "2.2.2.2"
	longestKey     = 128
)

// IsRoomKey reports whether a key is one of SGLang's, for which a decode can arrive before its prefill.
func IsRoomKey(key string) bool { return strings.HasPrefix(key, roomPrefix) && len(key) <= longestKey }

// KeyOfRequest is the key of a prefill that came without transfer fields, and can be known only by its request's id.
func KeyOfRequest(id string) string { return "request-" + id }

// Params is vLLM's kv_transfer_params. A router passes it from prefill's reply to decode's request.
type Params struct {
	DoRemotePrefill bool   `json:"do_remote_prefill"`
	DoRemoteDecode  bool   `json:"do_remote_decode"`
	EngineID        string `json:"remote_engine_id"`
	RequestID       string `json:"remote_request_id"`
	Host            string `json:"remote_host"`
	Port            uint16 `json:"remote_port"`
}

// Offer is the Params of a prefill's reply, with the members that routers expect and a decode mock has no use for.
type Offer struct {
	Params
	BlockIDs [][]int `json:"remote_block_ids"`
	TPSize   int     `json:"tp_size"`
	Tokens   int     `json:"remote_num_tokens"`
}

// Fields are the members of a request's body in either protocol. In a batch, each of SGLang's is a list.
type Fields struct {
	Params *Params         `json:"kv_transfer_params"`
	Host   json.RawMessage `json:"bootstrap_host"`
	Port   json.RawMessage `json:"bootstrap_port"`
	Room   json.RawMessage `json:"bootstrap_room"`
}

// Ticket checks the fields, and says what they ask for.
func (f Fields) Ticket() (Ticket, error) {
	switch p := f.Params; {
	case p != nil && p.DoRemotePrefill && p.DoRemoteDecode:
		return Ticket{}, errors.New("kv_transfer_params cannot have both do_remote_prefill and do_remote_decode")
	case p != nil && p.DoRemoteDecode:
		return Ticket{Way: AskPrefill, Key: rand.Text()}, nil
	case p != nil && p.DoRemotePrefill && (p.RequestID == "" || len(p.RequestID) > longestKey):
		return Ticket{}, errors.New("kv_transfer_params with do_remote_prefill must be those of a prefill mock's reply, with its remote_request_id")
	case p != nil && p.DoRemotePrefill:
		return Ticket{Way: AskDecode, Key: p.RequestID, Desk: p.EngineID, Host: p.Host, Port: int(p.Port)}, nil
	}
	return f.roomTicket()
}

func (f Fields) roomTicket() (Ticket, error) {
	host, port, room := firstOf(f.Host), firstOf(f.Port), firstOf(f.Room)
	if room.Type == gjson.Null || host.Str == noTransferHost {
		return Ticket{}, nil
	}
	// A room has up to 64 bits, which a float would round.
	if _, err := strconv.ParseUint(room.Raw, 10, 64); err != nil {
		return Ticket{}, errors.New("bootstrap_room must be a whole number, 0 or more")
	}
	t := Ticket{Way: ByRoom, Key: roomPrefix + room.Raw, Host: strings.Trim(host.Str, "[]")}
	if port.Type != gjson.Null {
		number, err := strconv.ParseUint(port.Raw, 10, 16)
		if err != nil {
			return Ticket{}, errors.New("bootstrap_port must be a port number, or null")
		}
		t.Port = int(number)
	}
	return t, nil
}

// firstOf lets a batch meet in its first room, since it is one job on either side.
func firstOf(field json.RawMessage) gjson.Result {
	value := gjson.ParseBytes(field)
	if value.IsArray() {
		return value.Get("0")
	}
	return value
}
