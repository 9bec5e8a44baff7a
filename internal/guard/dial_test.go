package guard

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"
)

// resolvingTo returns a resolver, served from memory, that gives every name
// these addresses. They are dialled, so they must be loopback.
func resolvingTo(addrs ...string) *net.Resolver {
	return &net.Resolver{
		PreferGo: true,
		Dial: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go answerQuery(server, addrs)
			return client, nil
		},
	}
}

// answerQuery hangs up on any error, which fails the lookup.
func answerQuery(conn net.Conn, addrs []string) {
	defer func() { _ = conn.Close() }()
	var length uint16
	if binary.Read(conn, binary.BigEndian, &length) != nil {
		return
	}
	query, _ := io.ReadAll(io.LimitReader(conn, int64(length)))
	var msg dnsmessage.Message
	if msg.Unpack(query) != nil {
		return
	}

	question := msg.Questions[0]
	header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
	msg.Response, msg.Authoritative = true, true
	for _, text := range addrs {
		switch addr := netip.MustParseAddr(text); {
		case addr.Is4() && question.Type == dnsmessage.TypeA:
			msg.Answers = append(msg.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: addr.As4()}})
		case addr.Is6() && question.Type == dnsmessage.TypeAAAA:
			msg.Answers = append(msg.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: addr.As16()}})
		}
	}
	if reply, err := msg.Pack(); err == nil {
		_ = binary.Write(conn, binary.BigEndian, uint16(len(reply)))
		_, _ = conn.Write(reply)
	}
}

func TestDialContext(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	_, port, err := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, err)

	for name, tc := range map[string]struct {
		allow, host string
		answers     []string
		refused     bool
	}{
		"a loopback address":           {host: "127.0.0.1", refused: true},
		"no host":                      {host: "", refused: true},
		"a name for loopback":          {host: "app.test", answers: []string{"::1", "127.0.0.1"}, refused: true},
		"a name outside the allowance": {allow: "127.0.0.2, other.test", host: "app.test", answers: []string{"127.0.0.1"}, refused: true},
		"an allowed address":           {allow: "127.0.0.1", host: "127.0.0.1"},
		"an allowed name":              {allow: "app.test", host: "App.test", answers: []string{"127.0.0.1"}},
		"past a refused address":       {allow: "127.0.0.1", host: "app.test", answers: []string{"::1", "127.0.0.1"}},
		"past an address with no one":  {allow: "127.0.0.1, ::1", host: "app.test", answers: []string{"::1", "127.0.0.1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := New(allowing(t, tc.allow))
			g.resolver = resolvingTo(tc.answers...)

			conn, err := g.DialContext(t.Context(), "tcp", net.JoinHostPort(tc.host, port))
			if tc.refused {
				assertRefused(t, err, tc.host)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, listener.Addr().String(), conn.RemoteAddr().String())
			require.NoError(t, conn.Close())
		})
	}

	t.Run("a name whose answer changes", func(t *testing.T) {
		t.Parallel()
		g := New(allowing(t, "127.0.0.1"))
		g.resolver = resolvingTo("127.0.0.1")
		conn, err := g.DialContext(t.Context(), "tcp", "app.test:"+port)
		require.NoError(t, err)
		require.NoError(t, conn.Close())

		g.resolver = resolvingTo("127.0.0.2")
		_, err = g.DialContext(t.Context(), "tcp", "app.test:"+port)
		assertRefused(t, err, "the second answer")
	})
}
