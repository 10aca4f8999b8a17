/** The page's side of the conversation with the kernel; widget/base.py has the other. */
import { uniqueId } from "./dom";

/** The part of anywidget's model that every host provides. */
export interface Model {
  get(name: string): unknown;
  set(name: string, value: unknown): unknown;
  save_changes(): void;
  send(content: unknown): void;
  // biome-ignore lint/suspicious/noExplicitAny: each event has its own arguments.
  on(event: string, listener: (...args: any[]) => void): void;
  // biome-ignore lint/suspicious/noExplicitAny: as above.
  off(event: string, listener: (...args: any[]) => void): void;
}

export type Changes = Record<string, unknown>;

export interface Status {
  /** A move or a request has not had its answer yet. */
  busy: boolean;
  /** The kernel has been silent for long: it is running a cell, or it is gone. */
  stalled: boolean;
  /** The host says that the kernel is gone. */
  gone: boolean;
  /** Why the last move failed. */
  error: string | null;
  /** The share that is done of a pass over the table, while one is under way. */
  progress: number | null;
}

/** The rejection of a request whose answer nobody wants any more. */
export class Superseded extends Error {}

interface Ack {
  page: string;
  serial: number;
  error: string | null;
}

interface Reply {
  page: string;
  request: number;
  status: "done" | "failed" | "working" | "superseded";
  result?: unknown;
  error?: string;
  progress?: number | null;
  /** The share that is done of this request's own work, if that is known. */
  done?: number | null;
  paths?: (string | number)[][];
}

interface Waiting {
  name: string;
  asked: number;
  done: number | null;
  resolve(result: never): void;
  reject(error: Error): void;
}

const UNREADABLE = "The kernel sent an answer that this page cannot read.";
const STALLED_MS = 2500;
const RESEND_MS = 1000;
const LONGEST_POLL_MS = 200;

export class Link {
  private readonly page = uniqueId();
  private serial = 0;
  private sent: { serial: number; changes: Changes; at: number } | null = null;
  private queued: Changes | null = null;
  private readonly waiting = new Map<number, Waiting>();
  private readonly listeners = new Set<(status: Status) => void>();
  private readonly cleanups: (() => void)[] = [];
  private stallTimer?: ReturnType<typeof setTimeout>;
  private stalled = false;
  private gone = false;
  private progress: number | null = null;
  private error: string | null = null;

  constructor(private readonly model: Model) {
    this.listen("change:_ack", () => this.acknowledge());
    this.listen("msg:custom", (reply, buffers) => this.receive(reply, buffers));
    // Jupyter's word of a restart. In other hosts only the silence tells.
    this.listen("comm_live_update", () => {
      this.gone = true;
      this.announce();
    });
  }

  get<Value>(trait: string): Value {
    return this.model.get(trait) as Value;
  }

  watch(traits: string | string[], listener: () => void): void {
    for (const trait of [traits].flat()) this.listen(`change:${trait}`, listener);
  }

  onStatus(listener: (status: Status) => void): void {
    this.listeners.add(listener);
  }

  get status(): Status {
    const busy = this.sent !== null || this.waiting.size > 0;
    const { gone, error } = this;
    return {
      busy,
      stalled: this.stalled || gone,
      gone,
      error,
      progress: busy ? this.progress : null,
    };
  }

  /** What the user has done that the kernel has not answered yet. */
  pending(): Changes {
    return merge(this.sent?.changes ?? {}, this.queued ?? {});
  }

  /** Ask for a change. One move is under way at a time and later ones merge, so none pile up. */
  change(changes: Changes): void {
    this.queued = merge(this.queued ?? {}, changes);
    // A move can be lost, as when another view overwrites it. Saying it again is harmless.
    if (!this.sent || performance.now() - this.sent.at > RESEND_MS) this.flush();
    this.announce();
  }

  /** Ask for slow work. A newer request of the same name supersedes this one. */
  request<Result>(name: string, args: object = {}): Promise<Result> {
    this.cancel(name);
    return this.requestAlongside(name, args);
  }

  /** The same, for requests that are each wanted. widget/jobs.py lists their names. */
  requestAlongside<Result>(name: string, args: object): Promise<Result> {
    const request = ++this.serial;
    return new Promise<Result>((resolve, reject) => {
      this.waiting.set(request, { name, asked: performance.now(), done: null, resolve, reject });
      this.post(() => this.model.send({ page: this.page, request, name, args }));
      this.announce();
    });
  }

  /** The oldest request of one of these names that is still under way. */
  work(names: string[]): Pick<Waiting, "name" | "asked" | "done"> | undefined {
    return [...this.waiting.values()].find(({ name }) => names.includes(name));
  }

  cancel(name: string): void {
    for (const [request, waiting] of this.waiting) {
      if (waiting.name !== name) continue;
      this.waiting.delete(request);
      waiting.reject(new Superseded());
    }
  }

  /** Cancel, and end the kernel's work too. For requests that do not give way to a move. */
  stop(name: string): void {
    for (const [request, waiting] of this.waiting) {
      if (waiting.name !== name) continue;
      this.post(() => this.model.send({ page: this.page, request, name, stop: true }));
    }
    this.cancel(name);
    this.announce();
  }

  destroy(): void {
    for (const cleanup of this.cleanups.splice(0)) cleanup();
    for (const { name } of this.waiting.values()) this.cancel(name);
    this.listeners.clear();
    clearTimeout(this.stallTimer);
  }

  private listen(event: string, listener: Parameters<Model["on"]>[1]): void {
    this.model.on(event, listener);
    this.cleanups.push(() => this.model.off(event, listener));
  }

  private flush(): void {
    const move = { page: this.page, serial: ++this.serial, changes: this.pending() };
    this.sent = { ...move, at: performance.now() };
    this.queued = null;
    this.post(() => {
      this.model.set("_move", move);
      this.model.save_changes();
    });
  }

  private post(send: () => void): void {
    this.expectWord();
    try {
      send();
    } catch {
      this.stalled = true; // The host throws once the kernel is gone.
    }
  }

  private expectWord(): void {
    this.stallTimer ??= setTimeout(() => {
      this.stallTimer = undefined;
      // An interrupt can land in the kernel's handler and cost a reply. Once per silence will do.
      if (!this.stalled) for (const entry of this.waiting) this.askAgain(...entry);
      this.stalled = this.status.busy;
      this.announce();
    }, STALLED_MS);
  }

  private heard(): void {
    clearTimeout(this.stallTimer);
    this.stallTimer = undefined;
    this.stalled = this.gone = false;
    if (this.status.busy) this.expectWord();
    this.announce();
  }

  private acknowledge(): void {
    const ack = this.get<Ack | null>("_ack");
    if (ack?.page !== this.page) return;
    this.error = ack.error; // An observer's error comes in a second acknowledgement.
    if (ack.serial === this.sent?.serial) {
      this.sent = null;
      if (this.queued) this.flush();
    }
    this.heard();
  }

  private receive(reply: Reply | null, buffers: DataView[] = []): void {
    if (reply?.page !== this.page) return;
    const waiting = this.waiting.get(reply.request);
    this.progress = reply.progress ?? null;
    if (waiting && reply.status === "working") {
      waiting.done = Math.max(waiting.done ?? 0, reply.done ?? 0) || null;
      this.askAgain(reply.request, waiting);
    } else if (waiting) {
      this.waiting.delete(reply.request);
      try {
        waiting.resolve(resultOf(reply, buffers) as never);
      } catch (error) {
        waiting.reject(error as Error);
      }
    }
    this.heard();
  }

  private askAgain(request: number, { name, asked }: Waiting): void {
    const pause = Math.min((performance.now() - asked) / 4, LONGEST_POLL_MS);
    setTimeout(() => {
      if (!this.waiting.has(request)) return;
      this.post(() => this.model.send({ page: this.page, request, name, again: true }));
    }, pause);
  }

  private announce(): void {
    const status = this.status;
    for (const listener of this.listeners) listener(status);
  }
}

/** Later changes win. A change that is an object is a patch, and merges key by key. */
function merge(earlier: Changes, later: Changes): Changes {
  const merged = { ...earlier };
  for (const [name, value] of Object.entries(later)) {
    const before = merged[name];
    merged[name] = isPatch(before) && isPatch(value) ? { ...before, ...value } : value;
  }
  return merged;
}

function isPatch(value: unknown): value is Changes {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function resultOf(reply: Reply, buffers: DataView[]): unknown {
  if (reply.status === "superseded") throw new Superseded();
  if (reply.status === "failed") throw new Error(reply.error || UNREADABLE);
  if (reply.status !== "done") throw new Error(UNREADABLE);
  try {
    return withBuffers(reply, buffers).result;
  } catch {
    throw new Error(UNREADABLE);
  }
}

function withBuffers(reply: Reply, buffers: DataView[]): Reply {
  type Tree = Record<string | number, unknown>;
  reply.paths?.forEach((path, at) => {
    const parent = path
      .slice(0, -1)
      .reduce((node, key) => node[key] as Tree, reply as never as Tree);
    parent[path[path.length - 1]] = buffers[at];
  });
  return reply;
}
