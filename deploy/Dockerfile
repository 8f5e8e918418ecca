# An image with both programs, and no model or key. Build it from the top folder:
#   docker build -f deploy/Dockerfile -t sepset .
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS build
# A .deb in build/package to take in place of compiling. It must be for the base image's release.
ARG PACKAGE=
WORKDIR /src
COPY scripts/setup scripts/packages.txt scripts/
RUN [ -n "$PACKAGE" ] || scripts/setup build
COPY . .
RUN if [ -n "$PACKAGE" ]; then cp "$PACKAGE" /sepset.deb; else \
      cmake --preset release -DSEPSET_TESTS=OFF -DSEPSET_BENCHMARKS=OFF && \
      cmake --build build --target package --parallel "$(nproc)" && \
      cp build/sepset_*.deb /sepset.deb; \
    fi

FROM ${BASE_IMAGE}
COPY --from=build /sepset.deb /tmp/
# The user's number is fixed, so that volumes outlive the image. The examples hold every vendor's
# model, and a container is to see only its own.
RUN useradd --uid 7400 --user-group --home-dir /var/lib/sepset --shell /usr/sbin/nologin sepset && \
    apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/sepset.deb && \
    apt-get clean && \
    rm -r /tmp/sepset.deb /var/lib/apt/lists/* /usr/share/sepset/examples && \
    install -d -o sepset -g sepset /exchange
COPY deploy/start-party /usr/local/bin/
USER 7400:7400
WORKDIR /var/lib/sepset
EXPOSE 7400
CMD ["sepset-agent", "serve"]
