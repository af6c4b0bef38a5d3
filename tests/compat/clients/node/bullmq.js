import assert from "node:assert/strict";
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";
import { connectIoredis, eventually, numbers, scenario } from "./target.js";

const HOUR_MS = 3_600_000;

// Returns open(Kind, ...arguments, options), which makes BullMQ's objects and closes them after the scenario.
function opener({ t, protocol, key }) {
  const connection = connectIoredis({ protocol, maxRetriesPerRequest: null });
  const opened = [];
  const errors = [];
  t.after(async () => {
    await Promise.all(opened.map((object) => object.close()));
    connection.disconnect();
    assert.deepEqual(errors, []);
  });
  return async (Kind, ...parameters) => {
    const options = { connection, prefix: key, ...parameters.pop() };
    const object = new Kind(...parameters, options);
    opened.push(object.on("error", (error) => errors.push(error)));
    await object.waitUntilReady();
    return object;
  };
}

scenario("workers_share_jobs_and_run_each_once", async (context) => {
  const open = opener(context);
  const queue = await open(Queue, "squares", {});
  const runs = [];
  const square = async ({ data }) => {
    runs.push(data.number);
    return { square: data.number ** 2 };
  };
  await open(Worker, "squares", square, { concurrency: 4 });
  await open(Worker, "squares", square, { concurrency: 4 });
  const jobs = await queue.addBulk(numbers(100).map((number) => ({ name: "square", data: { number } })));
  await eventually(async () => (await queue.getCompletedCount()) === 100);
  runs.sort((a, b) => a - b);
  assert.deepEqual(runs, numbers(100));
  assert.deepEqual((await queue.getJob(jobs[12].id)).returnvalue, { square: 144 });
  await eventually(async () => (await queue.getWorkers()).length === 2); // It reads names from CLIENT LIST.
});

scenario("delayed_job_waits_for_its_time", async (context) => {
  const open = opener(context);
  const queue = await open(Queue, "reminders", {});
  const started = new Map();
  await open(Worker, "reminders", async ({ name }) => void started.set(name, Date.now()), {});
  const later = await queue.add("later", {}, { delay: HOUR_MS });
  const soon = await queue.add("soon", {}, { delay: 300 });
  await eventually(() => soon.isCompleted());
  assert.ok(started.get("soon") >= soon.timestamp + 300);
  assert.equal(await later.getState(), "delayed");
  await later.promote();
  await eventually(() => later.isCompleted());
});

scenario("failing_job_is_retried_with_backoff", async (context) => {
  const open = opener(context);
  const queue = await open(Queue, "flaky", {});
  const events = await open(QueueEvents, "flaky", { lastEventId: "0-0" });
  const attempts = [];
  const attempt = async ({ name, attemptsMade, data }) => {
    attempts.push({ name, time: Date.now() });
    if (attemptsMade < data.failures) throw new Error(`failure ${attemptsMade + 1}`);
    return "delivered";
  };
  await open(Worker, "flaky", attempt, {});
  const retries = { attempts: 3, backoff: { type: "exponential", delay: 100 } };
  const recovers = await queue.add("recovers", { failures: 2 }, retries);
  const hopeless = await queue.add("hopeless", { failures: 9 }, retries);

  assert.equal(await recovers.waitUntilFinished(events), "delivered");
  await assert.rejects(hopeless.waitUntilFinished(events), /failure 3/);
  const times = attempts.filter(({ name }) => name === "recovers").map(({ time }) => time);
  assert.equal(times.length, 3);
  assert.ok(times[1] - times[0] >= 100 && times[2] - times[1] >= 200, `${times}`);
  assert.deepEqual(await queue.getJobCounts("completed", "failed", "delayed"), { completed: 1, failed: 1, delayed: 0 });
});

scenario("priorities_order_jobs_and_ids_drop_duplicates", async (context) => {
  const open = opener(context);
  const queue = await open(Queue, "ordered", {});
  for (const priority of [3, 1, 2_000_000, 2, 1]) {
    await queue.add("job", {}, { priority, jobId: `priority-${priority}` });
  }
  const order = [];
  await open(Worker, "ordered", async ({ opts }) => void order.push(opts.priority), {});
  await eventually(async () => (await queue.getCompletedCount()) === 4);
  assert.deepEqual(order, [1, 2, 3, 2_000_000]);
  await queue.obliterate();
  assert.equal(await queue.getCompletedCount(), 0);
});

scenario("parent_job_waits_for_its_children", async (context) => {
  const open = opener(context);
  const queue = await open(Queue, "sums", {});
  const flows = await open(FlowProducer, {});
  const sum = async (job) => Object.values(await job.getChildrenValues()).reduce((a, b) => a + b, job.data.own);
  const children = [1, 20, 300].map((own) => ({ name: "part", queueName: "sums", data: { own } }));
  const { job } = await flows.add({ name: "total", queueName: "sums", data: { own: 4000 }, children });
  assert.equal(await job.getState(), "waiting-children");
  await open(Worker, "sums", sum, {});
  await eventually(() => job.isCompleted());
  assert.equal((await queue.getJob(job.id)).returnvalue, 4321);
});
