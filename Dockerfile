# `make dist` needs no Docker engine: hack/image.py reads the last stage from this file, and puts the static program in it.
FROM debian:12-slim AS build
WORKDIR /src
COPY hack/setup hack/setup
RUN hack/setup build
COPY . .
RUN make && hack/rootfs build/gangway /rootfs

FROM scratch
COPY --from=build /rootfs /
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/usr/bin/gangway"]
CMD ["serve"]
