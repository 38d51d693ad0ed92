FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN chmod +x dist/intray.js && ln -s /app/dist/intray.js /usr/local/bin/intray \
  && install -d -m 700 -o node -g node /data
USER node
ENV NODE_ENV=production INTRAY_DATA=/data INTRAY_HOST=0.0.0.0
VOLUME /data
EXPOSE 7411
HEALTHCHECK CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.INTRAY_PORT || 7411}/healthz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["intray"]
CMD ["serve"]
