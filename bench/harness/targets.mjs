// Compares cells with their peers and holds ours to the targets.
import { memoryTargets } from './cases.mjs';
import { median } from './measure.mjs';

/**
 * @import { Cell, Figure } from './measure.mjs'
 * @typedef {object} Verdict
 * @property {Cell} cell
 * @property {Cell | undefined} peer
 * @property {Figure} figure
 * @property {number} ratio NaN unless both sides were measured.
 * @property {number} target
 * @property {boolean} met
 */

/**
 * The fastest peer of a group in the same case. One that failed comes first: it might have won.
 * @param {Cell[]} cells
 * @param {Cell} cell
 * @param {string} group
 * @returns {Cell | undefined}
 */
export function bestPeer(cells, { benchCase }, group) {
  const { metric } = benchCase;
  const peers = cells
    .filter((cell) => cell.benchCase === benchCase)
    .filter(({ server }) => !server.ours && server.group === group)
    .sort((a, b) => median(a, metric) - median(b, metric));
  return peers.find(({ failure }) => failure) ?? peers.at(metric === 'rate' ? -1 : 0);
}

/**
 * @param {Cell} cell
 * @param {Cell | undefined} peer
 * @param {Figure} figure
 */
export function ratio(cell, peer, figure = cell.benchCase.metric) {
  return peer ? median(cell, figure) / median(peer, figure) : NaN;
}

/**
 * @param {Cell[]} cells
 * @param {Cell} cell One of ours.
 * @returns {Verdict[]}
 */
export function judge(cells, cell) {
  const { metric, targets, size } = cell.benchCase;
  const own = cell.server.group;

  /** @type {(figure: Figure, group: string, target: number) => Verdict} */
  const verdict = (figure, group, target) => {
    const peer = bestPeer(cells, cell, group);
    const reached = ratio(cell, peer, figure);
    const met = figure === 'rate' ? reached >= target : reached <= target;
    return { cell, peer, figure, ratio: reached, target, met };
  };

  const verdicts = Object.entries(targets[own] ?? {}).map((target) => verdict(metric, ...target));
  if (metric === 'rate' && size === undefined && own in memoryTargets) {
    verdicts.push(verdict('peakBytes', own, memoryTargets[own]));
  }
  return verdicts;
}
