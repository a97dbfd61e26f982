{
  // Plays the view that holds this script, while it is on screen, and moves its charts' cursors.
  const view = document.currentScript.parentNode;
  const player = view.querySelector(".player");
  const { walls, spans, columns, width, height, fps } = JSON.parse(player.dataset.clip);
  const [button, slider, speed, outline] = player.querySelectorAll("button, input, select");
  let playing = !matchMedia("(prefers-reduced-motion)").matches;
  let visible = false, position = +slider.value, before = null;

  const show = (frame) => {
    slider.value = frame;
    const sheet = player.querySelector("image");
    sheet.setAttribute("x", -width * (frame % columns));
    sheet.setAttribute("y", -height * Math.floor(frame / columns));
    player.querySelectorAll("path").forEach((path, index) => {
      const points = walls[frame]?.slice(spans[index][0], spans[index][1] + 1);
      path.setAttribute("d", points ? "M" + points.join("L") : "");
    });
    for (const cursor of view.querySelectorAll(".cursor")) {
      const { start, end } = cursor.parentNode.dataset;
      cursor.setAttribute("transform", `translate(${+start + (end - start) * frame / slider.max})`);
    }
  };
  const step = (now) => {
    if (!playing || !visible) return (before = null);
    position = (position + Math.max(now - before, 0) / 1000 * fps * speed.value) % walls.length;
    before = now;
    if (Math.floor(position) !== +slider.value) show(Math.floor(position));
    requestAnimationFrame(step);
  };
  const update = () => {
    button.textContent = playing ? "Pause" : "Play";
    if (before !== null) return;
    before = performance.now();
    requestAnimationFrame(step);
  };
  button.onclick = () => { playing = !playing; update(); };
  slider.oninput = () => { playing = false; show((position = +slider.value)); update(); };
  outline.onchange = () => player.classList.toggle("bare", !outline.checked);
  new IntersectionObserver((entries) => {
    visible = entries.at(-1).isIntersecting;
    update();
  }).observe(view);
}
