# From the repository's root: docker build -f deploy/Dockerfile -t formwatch .

FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir "uv<1"
ENV UV_PROJECT_ENVIRONMENT=/opt/formwatch UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock README.md ./
RUN uv sync --locked --no-dev --all-extras --no-install-project
COPY drivers drivers
COPY service service
RUN uv sync --locked --no-dev --all-extras --no-editable

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin formwatch \
    && install -d -o formwatch -g formwatch -m 700 /var/lib/formwatch /var/cache/formwatch
COPY --from=build /opt/formwatch /opt/formwatch
ENV PATH=/opt/formwatch/bin:$PATH NUMBA_CACHE_DIR=/var/cache/formwatch/numba
USER 10001:10001
VOLUME ["/var/lib/formwatch", "/var/cache/formwatch"]
EXPOSE 8000 4840
# The first start compiles the kernels.
HEALTHCHECK --interval=10s --timeout=5s --start-period=300s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["formwatch", "serve", "--host", "0.0.0.0", "--data-dir", "/var/lib/formwatch"]
