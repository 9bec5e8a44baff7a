package testkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
)

const (
	defaultImage  = "valkey/valkey:9-alpine"
	containerPort = "6379/tcp"
)

// dockerAnswers reports whether testcontainers can reach a Docker engine.
func dockerAnswers() (ok bool) {
	// testcontainers can report a missing engine by panicking.
	defer func() { _ = recover() }()

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return false
	}
	defer provider.Close()
	return provider.Health(ctx) == nil
}

func startContainer() (url string, stop func() error, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute) // room for a pull
	defer cancel()

	image := cmp.Or(os.Getenv("DUEPOST_TEST_IMAGE"), defaultImage)
	server, err := testcontainers.Run(ctx, image,
		// The Valkey and Redis images both hand bare flags to their server.
		testcontainers.WithCmd(durableArgs...),
		testcontainers.WithExposedPorts(containerPort),
		testcontainers.WithHostConfigModifier(publishOnLoopback),
		testcontainers.WithWaitStrategy(wait.ForLog(readyLine), wait.ForMappedPort(containerPort)),
	)
	stop = func() error { return testcontainers.TerminateContainer(server) }
	if err != nil {
		return "", nil, errors.Join(fmt.Errorf("run %s: %w", image, err), stop())
	}
	port, err := server.MappedPort(ctx, containerPort)
	if err != nil {
		return "", nil, errors.Join(fmt.Errorf("find the port of %s: %w", image, err), stop())
	}
	return "redis://127.0.0.1:" + port.Port(), stop, nil
}

// publishOnLoopback keeps a server that has no password off the network.
func publishOnLoopback(host *container.HostConfig) {
	host.PortBindings = network.PortMap{
		network.MustParsePort(containerPort): {{HostIP: netip.MustParseAddr("127.0.0.1"), HostPort: "0"}},
	}
}
