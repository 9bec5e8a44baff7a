ARG GO_IMAGE=golang:1.26-alpine

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /image/bin/duepost ./cmd/duepost \
 && mkdir -m 1777 /image/tmp \
 && mkdir /empty

# There is no Redis server in here, so `serve` needs REDIS_URL.
FROM scratch
COPY --from=build /image /
# A volume mounted here gets this owner, so that it can hold a SQLite file.
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
USER 65532:65532
ENV LISTEN_ADDR=:8080
EXPOSE 8080
HEALTHCHECK CMD ["duepost", "health"]
ENTRYPOINT ["duepost"]
CMD ["serve"]
