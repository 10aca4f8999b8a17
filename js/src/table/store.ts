/** What the page knows: the kernel's last word, what the user has done since, and slower answers. */
import { type Link, Superseded } from "../link";
import type { Catalog, Glance, Move, Scene, Settings, Summary, View } from "./protocol";

export interface Snapshot {
  scene: Scene;
  glance: Glance;
  /** The scene's settings, with the changes that are on their way. */
  settings: Settings;
  pending: Move;
  /** Null while there is none for this scene. */
  view: View | null;
  summary: Summary | null;
  /** A move is on its way, so even the glance is behind. */
  moving: boolean;
  viewIsCurrent: boolean;
  summaryIsCurrent: boolean;
  /** Slower answers are still to come. */
  working: boolean;
}

/** How long the sliders must rest before slower work is worth starting. */
const PAUSE_MS = 120;
/** Slower work on a long table takes long to give way, so it waits for a surer pause. */
const LONG_TABLE = { rows: 200_000, pauseMs: 350 };

type Slow = "view" | "summary";

export class Store {
  readonly catalog: Catalog;
  private view: View | null;
  private summary: (Summary & { scene: number }) | null = null;
  private asked = { version: -1, scene: -1 };
  private readonly unfinished = new Set<Slow>();
  private timer?: ReturnType<typeof setTimeout>;
  private scheduled = false;
  private cutting = false;
  private destroyed = false;

  constructor(
    readonly link: Link,
    private readonly render: (snapshot: Snapshot) => void,
    readonly report: (error: unknown) => void,
  ) {
    this.catalog = link.get("_catalog");
    this.view = link.get<View | null>("_sketch") ?? null;
    link.watch(["_scene", "_glance"], () => this.refresh());
    link.onStatus(() => this.refresh());
  }

  move(move: Move): void {
    this.cutting = typeof move.cutoff === "number";
    this.stopSlowWork();
    this.link.change({ ...move });
  }

  /** Render once, after all the traits of one message have been set. */
  refresh(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    queueMicrotask(() => {
      this.scheduled = false;
      if (this.destroyed) return;
      try {
        this.renderNow();
      } catch (error) {
        this.report(error);
      }
    });
  }

  renderNow(): void {
    const scene = this.link.get<Scene>("_scene");
    const glance = this.link.get<Glance>("_glance");
    if (glance.scene !== scene.serial) return;
    const pending = this.link.pending() as Move;
    const moving = Object.keys(pending).length > 0;
    if (!moving && this.asked.version !== glance.version) this.startSlowWork(glance);
    const view = this.view?.scene === scene.serial ? this.view : null;
    const summary = this.summary?.scene === scene.serial ? this.summary : null;
    this.render({
      scene,
      glance,
      settings: { ...scene.settings, ...pending },
      pending,
      view,
      summary,
      moving,
      viewIsCurrent: !moving && view?.version === glance.version,
      summaryIsCurrent: !moving && summary?.version === glance.version,
      working: moving || this.unfinished.size > 0 || glance.sampled > 0,
    });
  }

  destroy(): void {
    this.destroyed = true;
    this.stopSlowWork();
  }

  private stopSlowWork(): void {
    clearTimeout(this.timer);
    for (const name of this.unfinished) this.link.cancel(name);
    this.unfinished.clear();
    this.asked = { ...this.asked, version: -1 };
  }

  private startSlowWork({ version, scene, sampled }: Glance): void {
    const { rows, partitioned, standalone } = this.catalog;
    const long = (rows > LONG_TABLE.rows || partitioned) && !standalone;
    // A drag of the cut-off makes a new scene at every step.
    const dragged = (scene === this.asked.scene || this.cutting) && !this.catalog.standalone;
    const pause = dragged ? (long ? LONG_TABLE.pauseMs : PAUSE_MS) : 0;
    this.stopSlowWork();
    this.asked = { version, scene };
    for (const name of ["summary", "view"] as const) {
      if (this[name]?.version !== version || this[name].more) this.unfinished.add(name);
    }
    this.timer = setTimeout(() => {
      if (sampled) this.link.request("settle").catch(this.report);
      for (const name of this.unfinished) this.fetch(name, this.asked);
      if (long) this.link.request("prepare").catch(this.report);
    }, pause);
  }

  private async fetch(name: Slow, asked: Store["asked"]): Promise<void> {
    try {
      let more = false;
      do {
        const answer: View & Summary = await this.link.request(name, { more });
        if (asked !== this.asked) return;
        // An answer about another version means that a newer glance is on its way.
        if (answer.version !== asked.version) break;
        this[name] = { ...answer, scene: asked.scene };
        if (answer.error) this.report(answer.error);
        more = answer.more;
        this.refresh();
      } while (more);
    } catch (error) {
      if (asked !== this.asked) return;
      // Another view of the widget made a move that changed nothing.
      if (error instanceof Superseded) this.stopSlowWork();
      else this.report(error);
    }
    this.unfinished.delete(name);
    this.refresh();
  }
}
