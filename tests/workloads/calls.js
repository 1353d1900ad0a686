// A known call graph: node calls.js ROUNDS
// The functions are small, so that many samples fall where a frame is half built.
function c1(x) { return x + 1; }
function c2(x) { return x + 2; }
function d1(x) { return x + 3; }
function d2(x, missing) { return missing ? 0 : x + 4; }
const cs = [c1, c2], ds = [d1, d2];
function b1(x) { return cs[x & 1](x) | 0; }
function b2(x) { return ds[x & 1](x) + [x, 1].map(d1)[1] + `${x}`.length | 0; }
function a1(x) { return b1(x) + b1(x + 1) | 0; }
function a2(x) { return b2(x) + b2(x + 1) | 0; }
function main(n) { let x = 0; for (let i = 0; i < n; i++) x = a2(a1(x)) & 0xffff; return x; }
main(Number(process.argv[2]));
