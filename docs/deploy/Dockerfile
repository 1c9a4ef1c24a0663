# From the root of the repository: docker build -f docs/deploy/Dockerfile -t scrim .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unreleased
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X scrim/adapters/node.version=$VERSION" -o /scrim ./cmd/scrim \
 && mkdir -m 700 /state

FROM gcr.io/distroless/static:nonroot
COPY --from=build /scrim /usr/local/bin/scrim
COPY NOTICE.md /usr/share/doc/scrim/
COPY docs/licences /usr/share/doc/scrim/docs/licences
COPY --from=build --chown=nonroot:nonroot /state /var/lib/scrim
# Mount scrim.yaml here, with "state: /var/lib/scrim" in it.
WORKDIR /etc/scrim
VOLUME /var/lib/scrim
EXPOSE 8080
ENTRYPOINT ["scrim"]
CMD ["serve", "--listen", ":8080"]
