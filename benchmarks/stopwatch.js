// Runs in JupyterLab's page, and times any widget in the same way. Times are in milliseconds.
window.stopwatch = (() => {
  const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
  const frame = () => new Promise(requestAnimationFrame);

  /** The time once the next frame is painted: a task queued during a frame runs after it. */
  async function painted() {
    await frame();
    const { port1, port2 } = new MessageChannel();
    await new Promise((done) => {
      port1.onmessage = done;
      port2.postMessage(null);
    });
    return performance.now();
  }

  function until(watched, holds, what) {
    return new Promise((done, fail) => {
      const timer = setTimeout(() => fail(new Error(`Never saw ${what}`)), 30_000);
      const observer = new MutationObserver(() => {
        if (!holds()) return;
        observer.disconnect();
        clearTimeout(timer);
        done();
      });
      const changes = { attributes: true, characterData: true, childList: true };
      observer.observe(watched, { ...changes, subtree: true });
    });
  }

  function slide(slider, value) {
    slider.value = value;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  }

  async function move(slider, number, value, expected) {
    const before = number.textContent;
    const answered = () =>
      expected ? number.textContent === expected : number.textContent !== before;
    const answer = until(number, answered, `the number for ${value}`);
    const start = performance.now();
    slide(slider, value);
    await answer;
    return (await painted()) - start;
  }

  return {
    /** Each move's time. They start at random within a frame, or all would be whole frames. */
    async drag(slider, number, values) {
      const times = [];
      for (const value of values) {
        await sleep(10 + (Math.random() * 1000) / 60);
        times.push(await move(slider, number, value));
      }
      return times;
    },

    /** A move in every frame, answered or not, then the time of the last one. */
    async burst(slider, number, values, last) {
      await move(slider, number, values[0]);
      await move(slider, number, last);
      const expected = number.textContent;
      await move(slider, number, values[0]);
      for (const value of values.slice(1)) {
        await frame();
        slide(slider, value);
      }
      await sleep((Math.random() * 1000) / 60);
      return move(slider, number, last, expected);
    },

    /** From letting a slider go at a new value until nothing in the widget is out of date. */
    async release(slider, number, value) {
      const widget = slider.closest(".ethik-widget");
      const start = performance.now();
      const answered = move(slider, number, value);
      slider.dispatchEvent(new Event("change", { bubbles: true }));
      await answered;
      const settled = () => widget.dataset.settled === "true";
      if (!settled()) await until(widget, settled, "the cards settle");
      return (await painted()) - start;
    },

    /** From running the notebook until `selector` is painted. */
    async start(selector) {
      const shown = until(document.body, () => document.querySelector(selector), selector);
      const start = performance.now();
      jupyterapp.commands.execute("notebook:run-all-cells");
      await shown;
      return (await painted()) - start;
    },
  };
})();
