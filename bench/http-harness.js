// Measures server CPU time per request under wrk, for several servers in turn. All load goes to loopback.
import { execFile, fork, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { createArray, runInterleaved, sumField } from "./measure.js";

const SERVER_PATH = join(import.meta.dirname, "http-server.js");
const CONNECTION_COUNT = 32;
const DISTINCT_REQUEST_COUNT = 2000;
const WARM_UP_MS = 2000;
const SLICE_MS = 80;

export function writeWrkScript(path, createRequest) {
  const requests = createArray(DISTINCT_REQUEST_COUNT, createRequest).map(({ url, userAgent, ip }) =>
    JSON.stringify(
      `GET ${url} HTTP/1.1\r\nHost: site.test\r\nUser-Agent: ${userAgent}\r\nAccept: */*\r\nX-Forwarded-For: ${ip}\r\n\r\n`,
    ),
  );
  writeFileSync(
    path,
    `local requests, index = {${requests}}, 0
    request = function() index = index % #requests + 1; return requests[index] end
    done = function(summary, latency)
      local errors = summary.errors
      print(string.format('{"responseCount":%d,"errorStatusCount":%d,"socketErrorCount":%d,"maxLatencyMs":%f}',
        summary.requests, errors.status, errors.connect + errors.read + errors.write + errors.timeout, latency.max / 1000))
    end`,
  );
}

async function startServer(config) {
  // Log lines go to the null device, which costs each contender one write call.
  const child = fork(SERVER_PATH, [JSON.stringify(config)], { stdio: ["ignore", "ignore", "inherit", "ipc"] });
  const exitController = new AbortController();
  child.once("exit", (code) => exitController.abort(new Error(`The benchmark server exited with code ${code}`)));
  const readMessage = async () => (await once(child, "message", { signal: exitController.signal }))[0];
  return {
    port: await readMessage(),
    sendCommand(command) {
      child.send(command);
      return readMessage();
    },
    [Symbol.dispose]: () => child.kill(),
  };
}

/** Runs wrk for one second, and returns the summary that the script prints. */
export async function runWrk(port, scriptPath) {
  const { stdout } = await promisify(execFile)("wrk", getWrkArguments(port, scriptPath, "1s"));
  return JSON.parse(stdout.trim().split("\n").at(-1));
}

function getWrkArguments(port, scriptPath, duration) {
  return ["-t1", `-c${CONNECTION_COUNT}`, `-d${duration}`, "-s", scriptPath, `http://127.0.0.1:${port}`];
}

/**
 * Returns each contender's results by name. A contender is `{ createRequest, expectsRefusals, ...config }`, where `config` is
 * the argument of http-server.js. One process can stay a few percent faster than an identical one, so the servers are
 * started `startCount` times, or `BENCH_STARTS` times. `createRunner` returns the function that measures one server once.
 */
async function measureServers(contenders, { startCount, roundCount, warmUpRoundCount }, createRunner) {
  using directory = mkdtempDisposableSync(join(tmpdir(), "crawlgate-bench-"));
  const allResults = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let startIndex = 0; startIndex < Number(process.env.BENCH_STARTS ?? startCount); startIndex++) {
    using resources = new DisposableStack();
    const runners = {};
    for (const [name, { createRequest, expectsRefusals, ...config }] of Object.entries(contenders)) {
      const server = resources.use(await startServer(config));
      const scriptPath = join(directory.path, `${server.port}.lua`);
      writeWrkScript(scriptPath, createRequest);
      runners[name] = await createRunner({ server, scriptPath, expectsRefusals }, resources);
    }
    const results = await runInterleaved(runners, roundCount, warmUpRoundCount);
    for (const name of Object.keys(allResults)) allResults[name].push(...results[name]);
  }
  return allResults;
}

/** Returns each contender's one-second rounds by name. `BENCH_ROUNDS` overrides their count. */
export function measureContenders(contenders, schedule) {
  const roundCount = Number(process.env.BENCH_ROUNDS ?? schedule.roundCount);
  return measureServers(contenders, { ...schedule, roundCount }, (target) => () => measureRound(target));
}

/**
 * Returns each contender's CPU microseconds per request, by name. Every server has its own wrk, and only one wrk is
 * unpaused at a time, for `SLICE_MS`. Such short turns expose all contenders to the same changes in the machine's speed.
 */
export function measureCpuSlices(contenders, { startCount, sliceCount }) {
  return measureServers(contenders, { startCount, roundCount: sliceCount, warmUpRoundCount: 1 }, createSliceRunner);
}

async function createSliceRunner(target, resources) {
  const { server, scriptPath } = target;
  // This first second also checks that every response has the expected status.
  getCpuSamples([await measureRound(target)]);
  const wrk = spawn("wrk", getWrkArguments(server.port, scriptPath, "120s"), { stdio: "ignore" });
  resources.defer(() => wrk.kill("SIGKILL"));
  await setTimeout(WARM_UP_MS);
  wrk.kill("SIGSTOP");
  return () => measureSlice(server, wrk);
}

async function measureSlice(server, wrkProcess) {
  const before = await server.sendCommand("startRound");
  wrkProcess.kill("SIGCONT");
  await setTimeout(SLICE_MS);
  wrkProcess.kill("SIGSTOP");
  return getCpuPerRequest(before, await server.sendCommand("endRound"));
}

async function measureRound({ server, scriptPath, expectsRefusals }) {
  const before = await server.sendCommand("startRound");
  const { responseCount, errorStatusCount, socketErrorCount, maxLatencyMs } = await runWrk(server.port, scriptPath);
  const after = await server.sendCommand("endRound");
  return {
    cpuMicroseconds: getCpuPerRequest(before, after),
    failureCount: socketErrorCount + (expectsRefusals ? responseCount - errorStatusCount : errorStatusCount),
    policyUpdateCount: after.policyUpdateCount - before.policyUpdateCount,
    maxLatencyMs,
    responseCount,
  };
}

function getCpuPerRequest(before, after) {
  return (after.cpuMicroseconds - before.cpuMicroseconds) / (after.requestCount - before.requestCount);
}

/** Returns the CPU microseconds per request of each round. Throws if a request failed, which would invalidate them. */
export function getCpuSamples(rounds) {
  const failureCount = sumField(rounds, "failureCount");
  if (failureCount > 0) throw new Error(`${failureCount} requests had a socket error or an unexpected status`);
  return rounds.map((round) => round.cpuMicroseconds);
}
