// Draws a figure at the size of its box.

async function draw(box, figure) {
  const { clientWidth: width, clientHeight: height } = box;
  const { xaxis } = Object.assign(figure.layout, { width, height });
  if (xaxis.type === "date") xaxis.nticks = Math.max(3, Math.floor(width / 110));
  await Plotly.react(box, figure);
  // This lets a printer scale the chart to the width of its paper.
  for (const layer of box.querySelectorAll(".main-svg")) layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
}
