# From the project's root: docker build -f deploy/Dockerfile -t netmon .
FROM python:3.11.13-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV VIRTUAL_ENV=/opt/netmon UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv venv "$VIRTUAL_ENV" && uv export --quiet --frozen --no-dev --no-emit-project -o locked.txt && uv pip install -r locked.txt
COPY README.md ./
COPY netmon netmon
COPY simulators simulators
RUN uv pip install --no-deps .

FROM python:3.11.13-slim-bookworm
RUN useradd --uid 10001 --home-dir /var/lib/netmon netmon && install -d -o netmon -m 700 /var/lib/netmon
COPY --from=build /opt/netmon /opt/netmon
ENV PATH=/opt/netmon/bin:$PATH NETMON_STATE=/var/lib/netmon NETMON_LISTEN=0.0.0.0:8765
USER 10001
VOLUME /var/lib/netmon
EXPOSE 8765
HEALTHCHECK CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/-/healthy'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["netmon"]
CMD ["run"]
