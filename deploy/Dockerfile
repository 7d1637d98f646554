# From the repository's root: docker build -f deploy/Dockerfile -t toolyard .

FROM node:24-slim AS dependencies
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --omit=dev --ignore-scripts --workspaces=false
# npm keeps the compiler, since one dependency names it as an optional peer.
RUN rm -rf node_modules/typescript node_modules/@typescript node_modules/.bin/tsc
RUN find node_modules -type f \( -name '*.map' -o -name '*.d.ts' -o -name '*.d.mts' -o -name '*.d.cts' \) -delete

FROM node:24-slim AS build
WORKDIR /app
COPY . .
RUN npm ci --ignore-scripts
RUN node scripts/build.js --clean

FROM node:24-slim
RUN apt-get update && apt-get install -y --no-install-recommends tini && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=dependencies /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY bin bin
COPY package.json LICENSE ./
COPY deploy/toolyard.yaml /etc/toolyard/toolyard.yaml
ENV NODE_ENV=production TOOLYARD_CONFIG=/etc/toolyard/toolyard.yaml
# The base image's user `node`, by number, which Kubernetes needs to tell that it is not root.
USER 1000:1000
EXPOSE 8080
# tini reaps what MCP servers and extensions leave behind. It signals Toolyard alone, so that they outlive its drain.
ENTRYPOINT ["tini", "--", "node", "/app/bin/toolyard.js"]
CMD ["api", "--host", "0.0.0.0"]
