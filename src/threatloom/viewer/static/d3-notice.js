/* D3, copyright 2010-2016 Michael Bostock, under the BSD 3-Clause licence: d3js.org */
