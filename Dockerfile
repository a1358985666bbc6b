# docker build -t bertmcn .
# docker run --read-only -p 8080:8080 -e BERTMCN_API_KEY bertmcn
ARG BASE=node:20-bookworm-slim

FROM ${BASE} AS build
# pip fetches libtorch on arm64, and on x64 where PyTorch's download site cannot be reached.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates g++ cmake make python3-pip
ENV BERTMCN_CACHE=/opt/bertmcn/cache
WORKDIR /src
COPY . .
RUN npm pack
WORKDIR /opt/bertmcn
# The last two are for "bertmcn worker".
RUN npm install --prefix . --ignore-scripts --no-audit --no-fund /src/bertmcn-*.tgz bullmq@6 ioredis@6
# The starter model is trained on first use, which a read-only container could not do.
RUN node_modules/.bin/bertmcn predict starter headache

FROM ${BASE}
COPY --from=build /opt/bertmcn /opt/bertmcn
ENV BERTMCN_CACHE=/opt/bertmcn/cache PATH=/opt/bertmcn/node_modules/.bin:$PATH
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 8080
HEALTHCHECK --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8080/ready').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["bertmcn"]
CMD ["serve", "starter", "--host", "0.0.0.0"]
