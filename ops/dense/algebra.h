// Products, factors and eigenvalues of small matrices: one text for the CPU, nvcc and generated kernels. Each routine
// is false if the shapes do not fit, and gives the same bits with any crew.
#pragma once

#include "runtime/graph/block.h"

// `problems` is 1, or the number of those that are interleaved.
PORTABLE bool product_fits(const Block *operands, long long problems) {
  Block left = operands[0], right = operands[1], result = operands[2];
  return left.columns == right.rows * problems && result.rows == left.rows && result.columns == right.columns;
}

PORTABLE bool multiply_fits(const Block *operands) {
  return product_fits(operands, 1);
}

PORTABLE bool multiply_each_fits(const Block *operands) {
  return product_fits(operands, operands[2].columns);
}

PORTABLE bool multiply_problems(const Block *operands, int problems, Crew crew) {
  Block right = operands[1], result = operands[2];
  if (!product_fits(operands, problems)) return false;
  Domain domain = type_domain(result.type);
  for (int at = crew.member, rows = (int)result.rows; at < rows * result.columns; at += crew.size) {
    int i = at % rows, j = at / rows;
    Block left = block_among(operands[0], problems, j % problems);
    Value sum = value_real(0);
    for (long long k = 0; k < right.rows; k++)
      if (value_is_true(block_get(right, k, j)))
        sum = value_add(domain, sum, value_mul(domain, block_get(left, i, k), block_get(right, k, j)));
    block_set(sum, result, i, j);
  }
  return true;
}

PORTABLE bool dense_multiply(const Block *operands, Crew crew) {
  return multiply_problems(operands, 1, crew);
}

PORTABLE bool dense_multiply_each(const Block *operands, Crew crew) {
  return multiply_problems(operands, (int)operands[2].columns, crew);
}

PORTABLE bool adjoint_fits(const Block *operands) {
  return operands[0].rows == operands[1].columns && operands[0].columns == operands[1].rows;
}

PORTABLE bool dense_adjoint(const Block *operands, Crew crew) {
  Block result = operands[1];
  if (!adjoint_fits(operands)) return false;
  for (int at = crew.member, rows = (int)result.rows; at < rows * result.columns; at += crew.size)
    block_set(value_conj(type_domain(result.type), block_get(operands[0], at / rows, at % rows)), result, at % rows,
              at / rows);
  return true;
}

PORTABLE bool dense_set_identity(const Block *operands, Crew crew) {
  for (int at = crew.member, rows = (int)operands->rows; at < rows * operands->columns; at += crew.size)
    block_set(value_whole(at % rows == at / rows), operands[0], at % rows, at / rows);
  return true;
}

// A square matrix, and a row as long.
PORTABLE bool diagonal_fits(const Block *operands) {
  return operands[0].rows == operands[0].columns && operands[1].rows == 1 && operands[1].columns == operands[0].rows;
}

PORTABLE bool dense_get_diagonal(const Block *operands, Crew crew) {
  if (!diagonal_fits(operands)) return false;
  for (int i = crew.member; i < operands->rows; i += crew.size)
    block_set(block_get(operands[0], i, i), operands[1], 0, i);
  return true;
}

// Entry (i, j) of the matrix, less what the rows of its factor above i account for.
PORTABLE Value cholesky_rest(Block matrix, int i, int j) {
  Domain domain = type_domain(matrix.type);
  Value rest = block_get(matrix, i, j);
  for (int k = 0; k < i; k++)
    rest = value_sub(domain, rest,
                     value_mul(domain, value_conj(domain, block_get(matrix, k, i)), block_get(matrix, k, j)));
  return rest;
}

PORTABLE bool cholesky_fits(const Block *operands) {
  return operands[0].rows == operands[0].columns;
}

PORTABLE bool dense_cholesky(const Block *operands, Crew crew) {
  Block matrix = operands[0];
  if (!cholesky_fits(operands)) return false;
  double tolerance = block_get(operands[1], 0, 0).re;
  for (int i = 0; i < matrix.rows; i++) {
    double square = cholesky_rest(matrix, i, i).re;
    bool is_kept = square > 0 && square > tolerance * tolerance * block_get(matrix, i, i).re;
    Value pivot = value_real(is_kept ? sqrt(square) : 0);
    crew_meet(crew);
    for (int j = crew.member; j < matrix.columns; j += crew.size) {
      Value entry = j == i ? pivot : value_real(0);
      if (j > i && is_kept) entry = value_div(type_domain(matrix.type), cholesky_rest(matrix, i, j), pivot);
      block_set(entry, matrix, i, j);
    }
    crew_meet(crew);
  }
  return true;
}

PORTABLE bool triangles_fit(const Block *operands, long long problems) {
  return operands[0].columns == operands[0].rows * problems && operands[1].rows >= operands[0].rows;
}

PORTABLE bool solve_upper_fits(const Block *operands) {
  return triangles_fit(operands, 1);
}

PORTABLE bool solve_upper_each_fits(const Block *operands) {
  return triangles_fit(operands, operands[1].columns);
}

PORTABLE bool substitute_back(const Block *operands, int problems, Crew crew) {
  Block upper = operands[0], sides = operands[1];
  if (!triangles_fit(operands, problems)) return false;
  Domain domain = type_domain(sides.type);
  for (int i = (int)upper.rows - 1; i >= 0; i--) {
    for (int j = crew.member; j < sides.columns; j += crew.size) {
      Value pivot = block_get(upper, i, (long long)i * problems + j % problems);
      block_set(value_is_true(pivot) ? value_div(domain, block_get(sides, i, j), pivot) : pivot, sides, i, j);
    }
    crew_meet(crew);
    for (int at = crew.member; at < i * sides.columns; at += crew.size) {
      int row = at % i, j = at / i;
      Value known = block_get(sides, i, j), factor = block_get(upper, row, (long long)i * problems + j % problems);
      if (value_is_true(known))
        block_set(value_sub(domain, block_get(sides, row, j), value_mul(domain, factor, known)), sides, row, j);
    }
    crew_meet(crew);
  }
  return true;
}

PORTABLE bool dense_solve_upper(const Block *operands, Crew crew) {
  return substitute_back(operands, 1, crew);
}

PORTABLE bool dense_solve_upper_each(const Block *operands, Crew crew) {
  return substitute_back(operands, (int)operands[1].columns, crew);
}

// By the signs of the pivots of T - shift I.
PORTABLE long long eigenvalues_below(Block entries, double shift) {
  long long count = 0;
  double pivot = 1;
  for (long long i = 0; i < entries.columns; i++) {
    pivot = block_get(entries, 0, i).re - shift - (i > 0 ? block_get(entries, 1, i - 1).re / pivot : 0);
    if (pivot == 0) pivot = -1e-300;
    count += pivot < 0;
  }
  return count;
}

PORTABLE bool extreme_eigenvalues_fit(const Block *operands) {
  return operands[0].rows == 2 && operands[1].rows == 2 && operands[1].columns == 1;
}

PORTABLE bool dense_extreme_eigenvalues(const Block *operands, Crew crew) {
  Block entries = operands[0], extremes = operands[1];
  if (!extreme_eigenvalues_fit(operands)) return false;
  double square = 0; // of the Frobenius norm
  for (long long i = 0; i < entries.columns; i++) {
    double diagonal = block_get(entries, 0, i).re;
    square += diagonal * diagonal + (i > 0 ? 2 * block_get(entries, 1, i - 1).re : 0);
  }
  for (int which = crew.member; which < 2; which += crew.size) {
    double high = sqrt(square), low = -high;
    for (int halving = 0; halving < 56; halving++) {
      double middle = (low + high) / 2;
      if (eigenvalues_below(entries, middle) >= (which == 0 ? 1 : entries.columns))
        high = middle;
      else
        low = middle;
    }
    block_set(value_real(high), extremes, which, 0);
  }
  return true;
}
