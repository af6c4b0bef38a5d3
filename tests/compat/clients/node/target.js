// The servers under test, as the environment describes them (see ../__init__.py), and what all scenarios share.
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Cluster, Redis } from "ioredis";

const PATIENCE_MS = 60_000;

export const urls = process.env.SCENARIO_ADDRESSES.split(",").map((address) => `redis://${address}`);
export const isCluster = process.env.SCENARIO_MODE === "cluster";

// Runs body({ t, protocol, key }) once for each protocol. Names that start with key are new, and share a slot.
export function scenario(name, body) {
  for (const protocol of [2, 3]) {
    const key = `{${randomUUID()}}`;
    test(`${name}[RESP${protocol}]`, { timeout: 2 * PATIENCE_MS }, (t) => body({ t, protocol, key }));
  }
}

export async function eventually(condition) {
  const deadline = performance.now() + PATIENCE_MS;
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`never held: ${condition}`);
    await sleep(20);
  }
}

export function connectIoredis(options) {
  return isCluster ? new Cluster(urls, { ...options, redisOptions: options }) : new Redis(urls[0], options);
}

export const numbers = (count) => Array.from({ length: count }, (_, number) => number);
