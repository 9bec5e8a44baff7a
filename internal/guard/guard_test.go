package guard

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The tests in this file only judge addresses. They connect to nothing.

func allowing(t *testing.T, text string) AllowList {
	t.Helper()
	var list AllowList
	require.NoError(t, list.UnmarshalText([]byte(text)))
	return list
}

func assertRefused(t *testing.T, err error, subject string) {
	t.Helper()
	require.ErrorIs(t, err, ErrRefused, subject)
	assert.ErrorContains(t, err, "ALLOW_DESTINATIONS", subject)
}

func TestSpecialAddressesAreRefusedAtPublishAndAtConnect(t *testing.T) {
	t.Parallel()
	g := New(AllowList{})
	for addr := range strings.FieldsSeq(`
		0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.255.255.254
		168.63.129.16 169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.0.2.1
		192.88.99.1 192.168.1.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 255.255.255.255
		:: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:a00:1 ::ffff:0:a00:1 100::1 5f00::1
		64:ff9b::10.0.0.1 64:ff9b:1::808:808 2002:a9fe:a9fe::1 2001::1 2001:db8::1 3fff::1
		fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 2606:4700::1%eth0`) {
		assertRefused(t, g.CheckHost(addr), addr)
		assertRefused(t, g.beforeConnect("tcp", net.JoinHostPort(addr, "80"), nil), addr)
	}
}

func TestPublicAddressesPass(t *testing.T) {
	t.Parallel()
	g := New(AllowList{})
	for addr := range strings.FieldsSeq(`
		1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0
		223.255.255.255 2606:4700::1 2001:4860::1 ::ffff:8.8.8.8 64:ff9b::8.8.8.8 2002:808:808::1`) {
		require.NoError(t, g.CheckHost(addr))
		require.NoError(t, g.beforeConnect("tcp", net.JoinHostPort(addr, "80"), nil))
	}
}

func TestCheckHostJudgesNamesBySpelling(t *testing.T) {
	t.Parallel()
	g := New(AllowList{})
	for host := range strings.FieldsSeq(`
		localhost LocalHost. app.localhost 127.0.0.1.
		2130706433 127.1 0x7f.0.0.1 0X7F000001 0177.0.0.1 127.0.0.0x1 010.8.8.8`) {
		assertRefused(t, g.CheckHost(host), host)
	}
	for host := range strings.FieldsSeq("example.com localhost.example.com notlocalhost 1.example 0xample app1 cafe") {
		assert.NoError(t, g.CheckHost(host))
	}
}

func TestAllowListExemptsOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	g := New(allowing(t, " 10.1.2.3/16 ,192.168.0.7,, FD00::/8, [::1] ,fe80::/10,\r\n::ffff:172.16.0.0/112,"))
	for host := range strings.FieldsSeq("10.1.0.0 ::ffff:10.1.9.9 192.168.0.7 fd12::1 ::1 fe80::1%eth0 172.16.3.4 localhost") {
		require.NoError(t, g.CheckHost(host))
	}
	for host := range strings.FieldsSeq("10.2.0.0 192.168.0.8 fc00::1 127.0.0.1 172.17.0.1 64:ff9b::10.1.0.1") {
		assertRefused(t, g.CheckHost(host), host)
	}
}

func TestAllowListSpellsNamesAsDestinationsDo(t *testing.T) {
	t.Parallel()
	list := allowing(t, "App.LocalHost. , my_app,Bücher.test")
	assert.Equal(t, []string{"app.localhost", "my_app", "xn--bcher-kva.test"}, list.names)
	require.NoError(t, New(list).CheckHost("APP.localhost"))
	assertRefused(t, New(list).CheckHost("sub.app.localhost"), "a subdomain")
}

func TestAllowListNamesABadEntry(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{"10.0.0.0/33", "10.0.0", "300.0.0.1", "app:3000", "http://app", "*.internal", "a b"} {
		require.ErrorContains(t, new(AllowList).UnmarshalText([]byte("ok.test,"+entry)), entry)
	}
	err := new(AllowList).UnmarshalText([]byte("http://user:secret@app"))
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "secret")
}

func TestWithLoopbackAddsLoopbackToACopy(t *testing.T) {
	t.Parallel()
	list := allowing(t, "10.0.0.1")
	g := New(list.WithLoopback())
	for host := range strings.FieldsSeq("localhost app.localhost 127.0.0.2 ::1 10.0.0.1") {
		require.NoError(t, g.CheckHost(host))
	}
	assertRefused(t, g.CheckHost("10.0.0.2"), "a private address")
	assertRefused(t, New(list).CheckHost("127.0.0.1"), "the original list")
}

func TestARefusalForACustomerNamesNoSetting(t *testing.T) {
	t.Parallel()
	g := NewForCustomers(allowing(t, "10.20.0.0/16"))
	for _, host := range []string{"10.0.0.1", "localhost", "0x7f.1"} {
		err := g.CheckHost(host)
		require.ErrorIs(t, err, ErrRefused, host)
		assert.NotContains(t, err.Error(), "ALLOW_")
	}
	assert.NoError(t, g.CheckHost("10.20.0.1"))
}
