// asv-tachyon's chart has no settings, and is made for short hashes and units and dense data.
(() => {
  "use strict";

  const { fillText } = CanvasRenderingContext2D.prototype;
  const { arc } = Path2D.prototype;
  let previous = { x: Infinity, right: 0 };

  // The axis has a fixed width, and would cut "0.8000 threads" down to "000 threads".
  function drawValue(context, text, x, y) {
    const [, number, unit] = text.match(/^(-?[\d.]+(?:e[+-]\d+)?) ?(.*)/) ?? [];
    if (!number) return fillText.call(context, text, x, y, x);
    if (unit.length <= 4) return fillText.call(context, `${Number(number)} ${unit}`, x, y, x);
    fillText.call(context, String(Number(number)), x, y, x);
    context.save();
    context.textAlign = "center";
    context.rotate(-Math.PI / 2);
    fillText.call(context, unit, -context.canvas.height / 2, 7 * devicePixelRatio);
    context.restore();
  }

  // Keeps a version inside the canvas, and leaves out one that would run into its neighbour.
  function drawVersion(context, text, x, y) {
    if (!text.trim()) return;
    const half = context.measureText(text).width / 2 + 2;
    const middle = Math.min(x, context.canvas.width - half);
    if (x > previous.x && middle - half < previous.right) return;
    previous = { x, right: middle + half };
    fillText.call(context, text, middle, y);
  }

  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    (this.textAlign === "right" ? drawValue : drawVersion)(this, text, x, y);
  };

  // A version measured alone is a dot with no line, too small to see.
  Path2D.prototype.arc = function (x, y, radius, ...angles) {
    this.moveTo(x + radius * 3, y);
    arc.call(this, x, y, radius * 3, ...angles);
  };
})();
