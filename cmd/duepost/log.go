package main

import (
	"log/slog"
	"os"

	"github.com/duepost/duepost/internal/config"
)

// newLogger returns the process's logger, and makes it the default.
func newLogger(settings config.Settings) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if settings.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	log := slog.New(handler)
	slog.SetDefault(log)
	return log
}
